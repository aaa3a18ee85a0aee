#include "docker/engine/address.hpp"

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include <nlohmann/json.hpp>

#include "base/digest.hpp"
#include "base/environment.hpp"
#include "base/text.hpp"

namespace weir {
namespace {

using nlohmann::json;

std::string text_in(const std::filesystem::path& file, const std::string& pointer) {
  std::ifstream stream(file);
  const json document = json::parse(stream, nullptr, false);
  return document.is_object() ? document.value(json::json_pointer(pointer), "") : "";
}

// Docker's, else a rootless Docker's, else Podman's.
std::string usual_socket() {
  constexpr const char* kDockers = "/var/run/docker.sock";
  const std::string own = environment("XDG_RUNTIME_DIR").value_or("/run");
  for (const std::string& path :
       std::initializer_list<std::string>{kDockers, own + "/docker.sock",
                                          own + "/podman/podman.sock", "/run/podman/podman.sock"}) {
    if (std::error_code hidden; std::filesystem::exists(path, hidden)) return path;
  }
  return kDockers;
}

std::string engine_url() {
  if (auto host = environment("DOCKER_HOST")) return *host;
  const std::filesystem::path config =
      environment("DOCKER_CONFIG").value_or(environment("HOME").value_or("") + "/.docker");
  const std::string context =
      environment("DOCKER_CONTEXT").value_or(text_in(config / "config.json", "/currentContext"));
  if (context.empty() || context == "default")
    return environment("CONTAINER_HOST").value_or("unix://" + usual_socket());
  std::string host = text_in(config / "contexts/meta" / sha256_hex(context) / "meta.json",
                             "/Endpoints/docker/Host");
  if (host.empty())
    throw std::runtime_error("the Docker context " + quote(context) + " is unknown");
  return host;
}

}  // namespace

std::string engine_socket_path() {
  constexpr std::string_view kScheme = "unix://";
  const std::string url = engine_url();
  if (!url.starts_with(kScheme)) {
    throw std::runtime_error("the Docker engine at " + quote(url) + " is not a unix:// socket; " +
                             "weir speaks to an engine only through one");
  }
  return url.substr(kScheme.size());
}

std::set<std::string> all_engine_sockets() {
  std::vector<std::filesystem::path> folders = {"/run"};
  std::error_code hidden;
  for (const auto& of_a_user : std::filesystem::directory_iterator("/run/user", hidden))
    folders.push_back(of_a_user);
  std::set<std::string> found;
  const auto consider = [&](const std::filesystem::path& path) {
    const std::filesystem::path real = std::filesystem::canonical(path, hidden);
    if (!hidden && ::access(real.c_str(), W_OK) == 0) found.insert(real);
  };
  consider(engine_socket_path());
  for (const std::filesystem::path& folder : folders) {
    consider(folder / "docker.sock");
    consider(folder / "podman/podman.sock");
  }
  return found;
}

}  // namespace weir
