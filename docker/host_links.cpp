#include "docker/host_links.hpp"

#include <thread>

#include "base/diagnostics.hpp"
#include "clients/relays.hpp"
#include "docker/engine/background.hpp"
#include "docker/engine/container.hpp"
#include "docker/image.hpp"
#include "net/multiplexer.hpp"
#include "net/sockets.hpp"

namespace weir {
namespace {

bool copy_some(int from, int into) {
  std::string bytes;
  return read_some(from, bytes) && write_all(into, bytes);
}

// A socket in place of a pair of blocking streams, for as long as the process lasts. `receive`
// writes what comes next to the descriptor that it is given, and is false at the end.
Fd as_socket(const std::function<bool(int)>& receive, int output) {
  raise_descriptor_limit();
  auto [ours, theirs] = socket_pair();
  const auto pumped = std::make_shared<Fd>(std::move(theirs));
  std::thread([pumped, receive] {
    while (receive(pumped->get())) {
    }
    ::shutdown(pumped->get(), SHUT_WR);
  }).detach();
  std::thread([pumped, output] {
    while (copy_some(pumped->get(), output)) {
    }
  }).detach();
  return std::move(ours);
}

}  // namespace

PublishedPort PublishedPort::parse(const std::string& text) {
  std::string_view rest = text;
  if (rest.ends_with("/tcp")) rest.remove_suffix(4);
  const size_t colon = rest.rfind(':');
  const auto inside = parse_port(rest.substr(colon + 1));
  if (!inside)
    throw InputError("write HOST_PORT:PORT, such as 8080:3000; ranges and UDP are not supported");
  std::string outside(colon == std::string_view::npos ? "0" : rest.substr(0, colon));
  if (outside.ends_with(':')) outside += '0';
  if (outside.find(':') == std::string::npos) outside.insert(0, "127.0.0.1:");
  const PublishedPort port{Endpoint::parse(outside), *inside};
  if (!port.on_host.address.is_loopback()) {
    throw InputError(
        "whoever connects gets what the agent sends, unfiltered, so a port is published only on "
        "loopback");
  }
  return port;
}

void start_relay(const Engine& engine, const std::string& holder, const Account& account,
                 const std::string& sandbox_id, const HostLinks& links) {
  if (links.empty()) return;
  std::vector<std::string> command = {kBinaryInImage, "_links", "--sandbox=" + sandbox_id};
  std::vector<Fd> listeners;
  std::vector<int> descriptors;
  for (const PublishedPort& port : links.published) {
    command.push_back("--published=" + std::to_string(port.inside));
    listeners.push_back(std::move(bind_group(port.on_host, SOCK_STREAM, 1).front()));
    descriptors.push_back(listeners.back().get());
    if (port.on_host.port != 0) continue;
    inform("port " + std::to_string(port.inside) + " is published on " +
           local_endpoint(descriptors.back()).text());
  }
  for (const uint16_t port : links.services) command.push_back("--service=" + std::to_string(port));
  Attachment stream = execute(engine, holder, account, command);
  stream.expect_line("cannot start the relay to the host");
  descriptors.push_back(stream.fd());
  run_in_background(descriptors, [&] {
    const auto receive = [&](int into) {
      return stream.receive([&](int from, std::string_view bytes) {
        if (from == STDOUT_FILENO) write_all(into, bytes);
      });
    };
    write_all(stream.fd(), "\n");
    EventLoop loop;
    auto& multiplexer = loop.spawn<Multiplexer>(loop, as_socket(receive, stream.fd()),
                                                Multiplexer::End::near, links.services);
    for (size_t i = 0; i < listeners.size(); ++i)
      multiplexer.carry(std::move(listeners[i]), links.published[i].inside);
    loop.run();
  });
}

void relay_in_holder(const std::string& sandbox_id, const std::vector<uint16_t>& published,
                     const std::vector<uint16_t>& services) {
  std::vector<Fd> listeners;
  listeners.reserve(services.size());
  for (const uint16_t port : services) {
    listeners.push_back(
        listen_unix(std::string(kControlFolder) + "/" + host_service_socket(sandbox_id, port)));
  }
  // No frame is sent until the other end has stopped reading lines.
  if (char go = 0; !write_all(STDOUT_FILENO, "ready\n") || ::read(STDIN_FILENO, &go, 1) != 1)
    return;
  const auto receive = [](int into) { return copy_some(STDIN_FILENO, into); };
  EventLoop loop;
  auto& multiplexer = loop.spawn<Multiplexer>(loop, as_socket(receive, STDOUT_FILENO),
                                              Multiplexer::End::far, published);
  for (size_t i = 0; i < listeners.size(); ++i)
    multiplexer.carry(std::move(listeners[i]), services[i]);
  loop.run();
}

}  // namespace weir
