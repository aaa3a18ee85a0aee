#include "isolation/holder.hpp"

#include <linux/rtnetlink.h>
#include <poll.h>

#include <array>
#include <csignal>
#include <fstream>
#include <thread>

#include "base/files.hpp"
#include "isolation/control_client.hpp"
#include "net/signals.hpp"
#include "net/sockets.hpp"

namespace weir {
namespace {

constexpr auto kRetryInterval = std::chrono::milliseconds(100);
constexpr int kMaxFirstTries = 100;

// Waits for a gateway that is starting.
template <class Try>
std::string with_patience(Try try_it) {
  for (int tries = 0; tries < kMaxFirstTries; ++tries) {
    if (auto reply = try_it()) return *reply;
    std::this_thread::sleep_for(kRetryInterval);
  }
  throw std::runtime_error("the gateway does not answer");
}

ControlRequest read_request() {
  std::string unread;
  const auto line = read_line(STDIN_FILENO, unread);
  if (!line) throw std::runtime_error("no request came");
  return decode_request(*line);
}

// A launcher that lives to the end says how its sandbox ended.
ControlRequest read_release() {
  try {
    return read_request();
  } catch (const std::runtime_error&) {
    return {.kind = ControlRequest::Kind::release, .cause = "its launcher was killed, or failed"};
  }
}

// Gives what it held before. Docker gives this very file to a container that joins the namespace.
std::string point_resolver_at(const BridgePlan& plan) {
  constexpr const char* kFile = "/etc/resolv.conf";
  if (!std::filesystem::exists(kFile)) return {};
  std::string before = read_file(kFile);
  if (!(std::ofstream(kFile) << plan.resolver_settings()).flush())
    throw std::runtime_error("cannot write /etc/resolv.conf");
  return before;
}

// Podman lists the host there, under a name that must come from the gateway.
void unlist_the_host() {
  constexpr const char* kFile = "/etc/hosts";
  const std::string all = std::filesystem::exists(kFile) ? read_file(kFile) : "";
  std::vector<std::string> kept;
  for (const std::string_view line : split(all, '\n')) {
    if (line.find("host.docker.internal") == std::string_view::npos) kept.emplace_back(line);
  }
  if (kept.size() < split(all, '\n').size()) std::ofstream(kFile) << join(kept, "\n") << '\n';
}

// Readable once an address has been added or removed. Docker removes an attached container's when
// it stops, and may then give it to another.
Fd watch_addresses() {
  Fd socket(
      check(::socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE), "watch the network"));
  sockaddr_nl groups{AF_NETLINK, 0, 0, RTMGRP_IPV4_IFADDR};
  check(::bind(socket.get(), reinterpret_cast<sockaddr*>(&groups), sizeof groups),
        "watch the network");
  return socket;
}

}  // namespace

void hold_sandbox(const BridgePlan& plan, const Account& account) {
  // First of all, so that the namespace is never open while it waits for its lease.
  const IsolatedNamespace isolated = isolate_namespace(plan);
  const SignalQueue signals({SIGTERM, SIGINT});
  const Lease lease = read_request().lease;
  const Fd address_changes = watch_addresses();
  const std::string resolver_settings = point_resolver_at(plan);
  if (!lease.is_attached) unlist_the_host();
  give_up_rights(account);
  ControlClient gateway(kControlSocket);
  gateway.take_notices([](const std::string& line) { write_all(STDOUT_FILENO, line + "\n"); });
  const auto try_to_lease = [&] { return gateway.try_to_lease(lease, isolated); };
  ControlReply granted = decode_reply(with_patience(try_to_lease));
  granted.outcome = resolver_settings;
  write_all(STDOUT_FILENO, encode(granted));

  ControlRequest release{.kind = ControlRequest::Kind::release, .cause = "its holder was stopped"};
  while (true) {
    std::array<pollfd, 4> events = {pollfd{lease.outlives_launcher ? -1 : STDIN_FILENO, POLLIN, 0},
                                    pollfd{signals.fd(), POLLIN, 0},
                                    pollfd{address_changes.get(), POLLIN, 0},
                                    pollfd{gateway.fd(), POLLIN, 0}};
    ::poll(events.data(), events.size(),
           gateway.fd() < 0 ? static_cast<int>(kRetryInterval.count()) : -1);
    if (events[0].revents != 0) release = read_release();
    if (events[2].revents != 0 && lease.is_attached) {
      release.complaint =
          "its container stopped, or its networks changed; if it runs, it is unsealed, and gets "
          "nothing until it is attached again";
    }
    if (events[0].revents != 0 || events[1].revents != 0 || events[2].revents != 0) break;
    if (events[3].revents != 0) gateway.receive();
    if (gateway.fd() < 0) try_to_lease();
  }
  const auto summary = gateway.try_to_ask(encode(release));
  if (!summary) throw std::runtime_error("the gateway is down");
  write_all(STDOUT_FILENO, *summary + "\n");
}

void relay_control_requests() {
  ControlClient gateway(kControlSocket);
  std::string unread;
  while (const auto request = read_line(STDIN_FILENO, unread))
    write_all(STDOUT_FILENO,
              with_patience([&] { return gateway.try_to_ask(*request + "\n"); }) + "\n");
}

}  // namespace weir
