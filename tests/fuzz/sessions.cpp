#include <sys/socket.h>

#include <array>

#include "net/sockets.hpp"
#include "proxy/downstream/http1_session.hpp"
#include "proxy/downstream/protocol_sniffer.hpp"
#include "tests/fuzz/support.hpp"
#include "tests/harness/chain_driver.hpp"

namespace weir {
namespace {

// A gateway's thread, with an origin on loopback. It lasts from one input to the next.
struct Stage {
  std::shared_ptr<const Policy> policy(const std::string& more) const {
    return policy_with_key("allow: [{host: '" + origin.text() + "'" + more +
                           "}]\nsecrets: [{name: KEY}]");
  }

  Fd listener = std::move(bind_group({*IpAddress::parse("127.0.0.1"), 0}, SOCK_STREAM, 1).front());
  Endpoint origin = local_endpoint(listener.get());
  std::array<std::shared_ptr<const Policy>, 4> policies = {
      policy(""), policy(", methods: [GET]"), policy(", upload_budget: 500"),
      policy_with_key("secrets: [{name: KEY}]")};
  LogWriter log{{"/dev/null", "key"}, [](std::string_view) {}};
  Recorder recorder{log};
  AnswerCache cache;
  HostsFile hosts;
  Limiter limiter{{.connections = 4, .streams = 4, .memory = 8 << 20, .upstreams = 4}};
  ClosedAddresses closed;
  TlsSettings tls{create_authority(std::time(nullptr)), ""};
  EventLoop loop;
  // No policy allows a name, so nothing is ever looked up.
  ProxyContext proxy{{recorder, limiter, loop, closed},
                     loop,
                     loop.spawn<Resolver>(loop, cache, hosts, origin),
                     tls};
};

// The client and the origin of one input, both played by the fuzzer.
class Scene {
 public:
  Scene(Stage& stage, uint8_t manner) : stage_(stage) {
    client_.sandbox->policy.store(stage.policies[manner % stage.policies.size()]);
    client_.permit = std::make_shared<const Permit>(
        stage.limiter.acquire(client_.id, Limiter::Kind::connection));
    std::array<int, 2> ends{};
    ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data());
    downstream_ = Fd(ends[1]);
    stage.loop.expect_neighbours((manner & 8) != 0);
    Connection connection(stage.proxy.resolver, Fd(ends[0]), client_.permit);
    if ((manner & 4) != 0) {
      stage.loop.spawn<ProtocolSniffer>(stage.proxy, client_, std::move(connection),
                                        Destination{Host(stage.origin.address), stage.origin.port});
    } else {
      stage.loop.spawn<Http1Session>(stage.proxy, client_, std::move(connection));
    }
  }

  void act(uint8_t action, std::string_view& input) {
    switch (action % 8) {
      case 0:
      case 1: say(downstream_, input); break;
      case 2: say(upstream_, input); break;
      case 3: ::shutdown(((action & 8) != 0 ? upstream_ : downstream_).get(), SHUT_WR); break;
      case 4: ((action & 8) != 0 ? upstream_ : downstream_) = Fd(); break;
      case 5: stage_.loop.skip(std::chrono::seconds(int64_t{1} << (action / 16))); break;
      case 6:
        client_.sandbox->policy.store(stage_.policies[(action / 8U) % stage_.policies.size()]);
        stage_.loop.tell_of_policy_change(client_.sandbox.get());
        break;
      default: hear(downstream_);
    }
    run();
  }

  void end() {
    stage_.loop.cancel_sandbox(client_.sandbox.get());
    client_.permit.reset();
    run();
  }

 private:
  // The mark stands for the origin's address, and is as long, so that it fits into HTTP/2 too.
  void say(const Fd& socket, std::string_view& input) const {
    const size_t size = take_choice(input);
    std::string text(input.substr(0, size));
    input.remove_prefix(text.size());
    constexpr std::string_view kMark = "ORIGIN---------";
    for (size_t at = 0; (at = text.find(kMark)) != std::string::npos;)
      text.replace(at, kMark.size(), stage_.origin.text());
    ::send(socket.get(), text.data(), text.size(), MSG_NOSIGNAL);
  }

  static std::string hear(const Fd& socket) {
    std::string heard(65536, '\0');
    heard.resize(static_cast<size_t>(
        std::max<ssize_t>(::read(socket.get(), heard.data(), heard.size()), 0)));
    return heard;
  }

  void run() {
    for (int turn = 0; turn < 3; ++turn) {
      stage_.loop.poll();
      while (Fd accepted{::accept4(stage_.listener.get(), nullptr, nullptr, SOCK_NONBLOCK)}) {
        // Or the ports would run out.
        const linger at_once{1, 0};
        ::setsockopt(accepted.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
        upstream_ = std::move(accepted);
      }
      expect(hear(upstream_).find(kRealValue) == std::string::npos, "the value does not leave");
    }
  }

  Stage& stage_;
  Client client_{std::make_shared<Sandbox>(), {}, ClientId{1}};
  Fd downstream_;
  Fd upstream_;
};

// A broken invariant leaves the loop as an exception.
void fuzz_sessions(std::string_view input) {
  static Stage stage;
  Scene scene(stage, take_choice(input));
  while (!input.empty()) scene.act(take_choice(input), input);
  scene.end();
  expect(Connection::count() == 0 && stage.limiter.connections() == 0,
         "no connection outlasts its sandbox");
  for (const auto kind : {Limiter::Kind::stream, Limiter::Kind::upstream})
    expect(stage.limiter.acquire(ClientId{1}, kind, 4).excess() == 0, "every permit is given back");
}

}  // namespace

}  // namespace weir

WEIR_FUZZ(fuzz_sessions)
