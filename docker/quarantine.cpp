#include "docker/quarantine.hpp"

#include <nlohmann/json.hpp>

#include "base/diagnostics.hpp"
#include "base/files.hpp"
#include "docker/engine/container.hpp"

namespace weir {
namespace {

std::filesystem::path quarantine_folder(const Installation& installation) {
  return installation.state() / "quarantine";
}

// A holder is left running: it has the lease, and runs nothing of the sandbox's.
std::vector<std::string> joined_to(const Engine& engine, const std::string& id) {
  std::vector<std::string> found;
  for (const Json& listed : engine.get("/containers/json?all=1")) {
    const Json& labels = listed.at("Labels");
    if (labels.is_object() && labels.value("weir.role", "") == "holder") continue;
    if (has_joined(engine, listed, id)) found.push_back(listed.at("Id"));
  }
  return found;
}

void set_paused(const Engine& engine, const std::string& id, bool paused) {
  const std::string path = "/containers/" + id;
  try {
    engine.post(path + (paused ? "/pause" : "/unpause"));
  } catch (const EngineError&) {
    // It may be so already, or have ended.
    Json state = engine.find(path + "/json")["State"];
    if (state["Status"] == (paused ? "running" : "paused")) throw;
  }
}

}  // namespace

bool is_kept_in_quarantine(const Installation& installation, const std::string& id) {
  std::error_code unreadable;
  return std::filesystem::exists(quarantine_folder(installation) / id, unreadable);
}

void freeze(const Installation& installation, const std::string& id) {
  const Engine& engine = installation.engine();
  Json described = engine.find("/containers/" + id + "/json");
  if (described.is_null()) return;
  // Its own first, and before the mark, which waits for the disk.
  std::exception_ptr failure;
  try {
    if (described["Config"]["Labels"]["weir.role"] != "holder") set_paused(engine, id, true);
    for (const std::string& other : joined_to(engine, id)) set_paused(engine, other, true);
  } catch (const std::runtime_error&) {
    failure = std::current_exception();
  }
  std::filesystem::create_directories(quarantine_folder(installation));
  replace_file(quarantine_folder(installation) / id, "", 0600);
  if (failure) std::rethrow_exception(failure);
}

void thaw(const Installation& installation, const std::string& id) {
  const Engine& engine = installation.engine();
  set_paused(engine, id, false);
  for (const std::string& other : joined_to(engine, id)) set_paused(engine, other, false);
  std::filesystem::remove(quarantine_folder(installation) / id);
}

void follow_notice(const Installation& installation, const std::string& id, const Notice& notice) {
  try {
    if (notice.kind == Notice::Kind::quarantined) freeze(installation, id);
    if (notice.kind == Notice::Kind::released) thaw(installation, id);
  } catch (const std::runtime_error& error) {
    warn(std::string("the engine cannot freeze or thaw the sandbox: ") + error.what());
  }
}

std::vector<SandboxStatus> kept_in_quarantine(const Installation& installation) {
  std::vector<SandboxStatus> kept;
  std::error_code none;
  for (const auto& mark :
       std::filesystem::directory_iterator(quarantine_folder(installation), none)) {
    const std::string id = mark.path().filename();
    if (id.find('.') != std::string::npos) continue;  // one that is being written
    const Json container = installation.engine().find("/containers/" + id + "/json");
    if (container.is_null()) {
      std::filesystem::remove(mark, none);
      continue;
    }
    kept.push_back({.name = container.at("Name").get<std::string>().substr(1),
                    .id = id,
                    .image = container.at("Config").at("Image"),
                    .address = "-",
                    .is_quarantined = true});
  }
  return kept;
}

}  // namespace weir
