#include "docker/engine/engine.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "docker/engine/address.hpp"
#include "http/http1_body.hpp"
#include "http/http1_writer.hpp"

namespace weir {
namespace {

// Docker 20.10 speaks 1.41, and Docker 29 nothing before 1.44.
constexpr uint64_t kOldestApi = 41;
constexpr uint64_t kNewestApi = 44;

[[noreturn]] void lost_engine() { throw std::runtime_error("the Docker engine stopped answering"); }

Json to_json(const std::string& body) { return Json::parse(body, nullptr, false); }

RequestHead request_head(std::string_view method, std::string path, std::string_view content_type) {
  RequestHead head;
  head.method = method;
  head.target = std::move(path);
  head.fields.add("Content-Type", content_type);
  return head;
}

// Once the engine has let a wait run out, cleaning up does not wait as long again for each call.
void await_engine(int fd, short events) {
  constexpr auto kTimeOnceStalled = std::chrono::seconds(1);
  thread_local bool has_stalled = false;
  TimeLimit limit = silence_limit();
  if (limit && has_stalled && is_finishing()) limit = kTimeOnceStalled;
  // For when a signal cuts the wait short.
  has_stalled = is_finishing();
  has_stalled = !wait_for(fd, events, limit);
  if (has_stalled) throw GaveUp(silence_complaint("the Docker engine"));
}

// Without blocking, as connect would once a hung engine's queue is full.
Fd connect_to_engine(const std::string& path) {
  constexpr auto kRetryAfter = std::chrono::milliseconds(50);
  sockaddr_un address{AF_UNIX, {}};
  const bool fits = path.copy(address.sun_path, sizeof address.sun_path - 1) == path.size();
  Fd socket(
      check(::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), "make a socket"));
  for (std::chrono::milliseconds waited{};; waited += kRetryAfter) {
    if (fits && ::connect(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0)
      return socket;
    if (const int error = fits ? errno : ENAMETOOLONG; error != EAGAIN) {
      throw std::runtime_error(
          "cannot reach the Docker engine at " + path + ": " + error_text(error) +
          (error == EACCES ? "; is this user in the docker group?"
                           : "; is it running? With no engine, use weir wrap"));
    }
    if (const TimeLimit limit = silence_limit(); limit && waited >= *limit)
      throw GaveUp(silence_complaint("the Docker engine"));
    pause_for(kRetryAfter);
  }
}

bool read_from_engine(EngineResponse& response) {
  await_engine(response.socket.get(), POLLIN);
  return read_some(response.socket.get(), response.unread);
}

}  // namespace

void EngineResponse::read_head() {
  HeadReader reader;
  Parsed parsed;
  while (!parsed.is_done()) {
    if (parsed.failed() || !read_from_engine(*this)) lost_engine();
    parsed = reader.read_response(unread, head, false);
  }
  unread.erase(0, parsed.used);
  if (head.status < 400) return;
  const std::string text = read_body();
  const Json error = to_json(text);
  throw EngineError(head.status,
                    "Docker: " + (error.is_object() ? error.value("message", text) : text));
}

std::string EngineResponse::read_body(size_t enough) {
  BodyDecoder decoder(head);
  std::string body;
  while (true) {
    const auto [parsed, data] = decoder.next(unread);
    if (parsed.failed()) lost_engine();
    body += data;
    unread.erase(0, parsed.used);
    if (parsed.is_done() || body.size() >= enough) return body;
    if (parsed.used > 0 || read_from_engine(*this)) continue;
    if (!decoder.may_end()) lost_engine();
    return body;
  }
}

std::string EngineResponse::await_body() {
  if (unread.empty()) wait_for(socket.get(), POLLIN, std::nullopt);
  return read_body();
}

Engine::Engine() : Engine(engine_socket_path()) {}

Engine::Engine(std::string socket_path) : socket_path_(std::move(socket_path)) {
  const EngineResponse ping = begin("GET", "/_ping");
  std::string_view version = ping.head.fields.find("Api-Version").value_or("");
  take_until(version, '.');
  const uint64_t minor = parse_decimal(version).value_or(0);
  if (minor < kOldestApi) throw std::runtime_error("weir needs Docker Engine 20.10 or later");
  is_podman_ = ping.head.fields.find("Libpod-Api-Version").has_value();
  version_prefix_ = "/v1." + std::to_string(std::min(minor, kNewestApi));
}

const EngineTraits& Engine::traits() const {
  return traits_ ? *traits_ : traits_.emplace(get("/info"), is_podman_);
}

EngineResponse Engine::send(RequestHead head, std::string_view body) const {
  throw_if_interrupted();
  EngineResponse response{connect_to_engine(socket_path_), {}, {}};
  head.target.insert(0, head.target.starts_with("/libpod/") ? "/v4.0.0" : version_prefix_);
  head.content_length = body.size();
  Buffer out;
  Http1Writer().request_head(out, head, "docker");
  const int socket = response.socket.get();
  const auto wait_for_room = [&] { await_engine(socket, POLLOUT); };
  // An engine that stops reading has usually said why, so a failed write is not the end.
  if (send_all(socket, out.view(), wait_for_room)) send_all(socket, body, wait_for_room);
  return response;
}

EngineResponse Engine::exchange(RequestHead head, std::string_view body) const {
  const bool changes_something = head.method != "GET";
  EngineResponse response = send(std::move(head), body);
  // Cleaning up must not overtake a change that is under way.
  std::optional<Finishing> finishing;
  if (changes_something) finishing.emplace();
  response.read_head();
  return response;
}

EngineResponse Engine::submit(const std::string& path, std::string_view body) const {
  return send(request_head("POST", path, "application/json"), body);
}

EngineResponse Engine::begin(std::string_view method, const std::string& path,
                             std::string_view body, std::string_view content_type) const {
  return exchange(request_head(method, path, content_type), body);
}

EngineResponse Engine::hijack(const std::string& path, std::string_view body) const {
  RequestHead head = request_head("POST", path, "application/json");
  head.fields.add("Connection", "Upgrade");
  head.fields.add("Upgrade", "tcp");
  return exchange(std::move(head), body);
}

Json Engine::get(const std::string& path) const { return to_json(begin("GET", path).read_body()); }

Json Engine::find(const std::string& path) const {
  try {
    return get(path);
  } catch (const EngineError& error) {
    if (error.status() != 404) throw;
    return nullptr;
  }
}

Json Engine::post(const std::string& path, const Json& body) const {
  return to_json(begin("POST", path, json_text(body)).read_body());
}

void Engine::post(const std::string& path) const { begin("POST", path).read_body(); }

void Engine::remove(const std::string& path) const {
  try {
    begin("DELETE", path).read_body();
  } catch (const EngineError& error) {
    if (error.status() != 404) throw;
  }
}

std::string json_text(const Json& body) {
  return body.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace weir
