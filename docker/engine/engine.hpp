#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include <nlohmann/json_fwd.hpp>

#include "base/fd.hpp"
#include "base/text.hpp"
#include "docker/engine/traits.hpp"
#include "docker/engine/waiting.hpp"
#include "http/message.hpp"

namespace weir {

using Json = nlohmann::json;

class EngineError : public std::runtime_error {
 public:
  EngineError(unsigned status, const std::string& message)
      : std::runtime_error(message), status_(status) {}
  unsigned status() const { return status_; }

 private:
  unsigned status_;
};

// A response that is read in two steps.
struct EngineResponse {
  Fd socket;
  ResponseHead head;
  std::string unread;  // what came after the head

  // Throws EngineError for a status of 400 or more. After GaveUp it can be called again.
  void read_head();
  // Blocks until the body is whole, or at least so many bytes have come.
  std::string read_body(size_t enough = SIZE_MAX);
  // For a body that comes only when something has happened, however long that takes.
  std::string await_body();
};

// A blocking client of the Docker Engine API. A status of 400 or more throws EngineError, and
// an engine that stays silent, GaveUp.
class Engine {
 public:
  // Throws if no engine answers.
  Engine();
  explicit Engine(std::string socket_path);

  const std::string& socket_path() const { return socket_path_; }
  // Asked for once. Call it first while there is one thread.
  const EngineTraits& traits() const;

  Json get(const std::string& path) const;
  // Null for 404.
  Json find(const std::string& path) const;
  Json post(const std::string& path, const Json& body) const;
  void post(const std::string& path) const;
  // What is gone already is no error.
  void remove(const std::string& path) const;

  // Sends a POST, and reads nothing yet.
  EngineResponse submit(const std::string& path, std::string_view body = {}) const;
  // Reads the response's head.
  EngineResponse begin(std::string_view method, const std::string& path, std::string_view body = {},
                       std::string_view content_type = "application/json") const;
  // For attach and exec, after which the socket carries a process's streams.
  EngineResponse hijack(const std::string& path, std::string_view body = {}) const;

 private:
  EngineResponse send(RequestHead head, std::string_view body) const;
  EngineResponse exchange(RequestHead head, std::string_view body) const;

  std::string socket_path_;
  std::string version_prefix_;
  bool is_podman_ = false;
  mutable std::optional<EngineTraits> traits_;
};

// As a request's body.
std::string json_text(const Json& body);

}  // namespace weir
