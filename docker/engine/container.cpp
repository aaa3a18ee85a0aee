#include "docker/engine/container.hpp"

#include <thread>

#include <nlohmann/json.hpp>

#include "base/diagnostics.hpp"
#include "docker/engine/background.hpp"

namespace weir {
namespace {

Json create_container(const Engine& engine, const std::string& query, const Json& config) {
  EngineResponse response = engine.submit("/containers/create?" + query, json_text(config));
  const Finishing finishing;
  try {
    response.read_head();
  } catch (const GaveUp&) {
    // The engine may yet make it, and only its answer says which container is ours.
    run_in_background({response.socket.get()}, [&] {
      EngineResponse late{std::move(response.socket), {}, response.unread};
      late.read_head();
      remove_container(engine, Json::parse(late.read_body()).at("Id"));
    });
    throw;
  }
  return Json::parse(response.read_body());
}

}  // namespace

Container::Container(const Engine& engine, const std::string& name, const Json& config,
                     const std::string& platform)
    : engine_(engine) {
  const Json created = create_container(
      engine,
      "name=" + url_escaped(name) + (platform.empty() ? "" : "&platform=" + url_escaped(platform)),
      config);
  id_ = created.at("Id");
  // Such as a limit that this kernel cannot enforce.
  for (const Json& warning : created.value("Warnings", Json())) warn(warning.get<std::string>());
}

Container::~Container() {
  if (kept_) return;
  const Finishing finishing;
  try {
    remove_container(engine_, id_);
  } catch (const std::exception& error) {
    warn(std::string("a container may be left until the engine answers again: ") + error.what());
  }
}

void Container::unpack(Tar files, const std::string& folder) const {
  unpack_into(engine_, id_, std::move(files), folder);
}

void unpack_into(const Engine& engine, const std::string& container, Tar files,
                 const std::string& folder) {
  engine
      .begin("PUT", "/containers/" + container + "/archive?path=" + url_escaped(folder),
             files.finish(), "application/x-tar")
      .read_body();
}

Attachment attach(const Engine& engine, const std::string& container, bool input, bool terminal) {
  const std::string streams = input ? "stdin=1&stdout=1&stderr=1" : "stdout=1&stderr=1";
  return {engine.hijack("/containers/" + container + "/attach?stream=1&" + streams), terminal};
}

Attachment execute(const Engine& engine, const std::string& container, const Account& user,
                   const std::vector<std::string>& command) {
  const Json config = {{"Cmd", command},
                       {"User", user.text()},
                       {"AttachStdin", true},
                       {"AttachStdout", true},
                       {"AttachStderr", true}};
  const std::string id = engine.post("/containers/" + container + "/exec", config).at("Id");
  return {engine.hijack("/exec/" + id + "/start", "{}"), false};
}

bool has_joined(const Engine& engine, const Json& listed, const std::string& id) {
  // Podman leaves it out of a list.
  Json other = listed.contains("HostConfig")
                   ? listed
                   : engine.find("/containers/" + listed.value("Id", "") + "/json");
  return other["HostConfig"]["NetworkMode"] == "container:" + id;
}

void remove_container(const Engine& engine, const std::string& container) {
  constexpr unsigned kRemovalInProgress = 409;
  constexpr int kMaxTries = 1500;
  for (int tries = 1;; ++tries) {
    try {
      engine.remove("/containers/" + container + "?force=1&v=1");
      return;
    } catch (const EngineError& error) {
      if (error.status() != kRemovalInProgress || tries == kMaxTries) throw;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

}  // namespace weir
