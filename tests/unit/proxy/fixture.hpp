#pragma once

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "net/sockets.hpp"
#include "proxy/tunnel.hpp"
#include "tests/unit/support.hpp"

namespace weir {

// A socket pair: one end for the proxy, and one that the test plays.
struct Wire {
  Wire() {
    std::array<int, 2> ends{};
    ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data());
    proxy_end = Fd(ends[0]);
    peer = Fd(ends[1]);
  }
  std::string heard() const {
    std::array<char, 1024> bytes{};
    const ssize_t size = ::read(peer.get(), bytes.data(), bytes.size());
    if (size < 0) return errno == EAGAIN ? "" : "(closed)";
    return size == 0 ? "(closed)" : std::string(bytes.data(), static_cast<size_t>(size));
  }

  Fd proxy_end;
  Fd peer;
};

class Placeholder final : public Task {
 public:
  using Task::Task;

 private:
  void step() override {}
};

struct Proxy {
  static constexpr uint64_t kLogRate = 100'000;

  Proxy() {
    client.sandbox->policy.store(policy_of("allow: [" + origin.text() + "]"));
    client.sandbox->trusts_gateway = true;
  }
  Proxy(const Proxy&) = delete;
  Proxy& operator=(const Proxy&) = delete;
  ~Proxy() { loop.cancel_all(); }

  void wait(Clock::duration duration) {
    loop.poll();
    loop.skip(duration);
    loop.poll();
  }

  Connection accept(Wire& wire) {
    return {loop.spawn<Placeholder>(loop), std::move(wire.proxy_end), client.permit};
  }

  void start_tunnel(Wire& to_client, Wire& to_origin) {
    loop.spawn<Tunnel>(context, std::make_unique<RequestContext>(context, client, "tunnel"),
                       accept(to_client), accept(to_origin));
  }

  // The origin's end of the next connection to it.
  Fd accept_at_origin() {
    for (int turn = 0; turn < 5000; ++turn) {
      loop.poll();
      if (Fd accepted{::accept4(listener.get(), nullptr, nullptr, SOCK_NONBLOCK)}) {
        wait({});
        return accepted;
      }
      ::poll(nullptr, 0, 1);
    }
    throw std::runtime_error("nothing was dialled");
  }

  // Writes until every buffer on the way is full.
  void flood(const Fd& socket) {
    const std::string block(65536, 'x');
    for (int refusals = 0; refusals < 20; loop.poll()) {
      refusals = ::write(socket.get(), block.data(), block.size()) > 0 ? 0 : refusals + 1;
    }
  }

  bool has_logged(std::string_view text) {
    return writer.flush() && std::ranges::any_of(log.lines(), [&](const std::string& line) {
             return contains(line, text);
           });
  }

  Fd listener = std::move(bind_group({ip("127.0.0.1"), 0}, SOCK_STREAM, 1).front());
  Endpoint origin = local_endpoint(listener.get());
  std::string get =
      "GET http://" + origin.text() + "/ HTTP/1.1\r\nHost: " + origin.text() + "\r\n\r\n";
  ScratchFile log;
  LogWriter writer{{log.path(), "key", {}, kLogRate}, [](std::string_view) {}};
  Recorder recorder{writer};
  AnswerCache cache;
  HostsFile hosts;
  Limiter limiter{{}};
  ClosedAddresses closed;
  Client client{std::make_shared<Sandbox>(), {}, ClientId{1}};
  TlsSettings tls{create_authority(std::time(nullptr)), ""};
  EventLoop loop;
  ProxyContext context{{recorder, limiter, loop, closed},
                       loop,
                       loop.spawn<Resolver>(loop, cache, hosts, Endpoint{ip("127.0.0.1"), 9}),
                       tls};
};

}  // namespace weir
