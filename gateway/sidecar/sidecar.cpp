#include "gateway/sidecar/sidecar.hpp"

#include <csignal>
#include <fstream>

#include "base/diagnostics.hpp"
#include "base/wire_reader.hpp"
#include "gateway/sidecar/protocol.hpp"
#include "gateway/sidecar/query_carrier.hpp"
#include "net/listener.hpp"
#include "net/relay.hpp"
#include "net/signals.hpp"
#include "net/sockets.hpp"
#include "net/ticker.hpp"

namespace weir {
namespace {

class CapturedConnection final : public Task {
 public:
  CapturedConnection(SidecarContext& context, Fd socket, Destination destination)
      : Task(context.loop),
        context_(context),
        destination_(std::move(destination)),
        agent_(*this, std::move(socket)) {
    set_deadline(std::chrono::seconds(30));
  }

 private:
  void step() override {
    try {
      if (!call_) call_.emplace(*this, context_, destination_, kCarriesConnection);
    } catch (const std::runtime_error& error) {
      context_.complain(error.what());
    }
    const GatewayCall::State state = call_ ? call_->advance() : GatewayCall::State::failed;
    if (state == GatewayCall::State::failed) on_deadline();
    if (state != GatewayCall::State::taken) return;
    loop().spawn<Relay>(loop(), std::move(agent_), std::move(call_->connection()));
    finish();
  }
  void on_deadline() override {
    agent_.reset_on_close();
    finish();
  }

  SidecarContext& context_;
  Destination destination_;
  Connection agent_;
  std::optional<GatewayCall> call_;
};

class QueriesOverUdp final : public Task {
 public:
  QueriesOverUdp(QueryCarrier& carrier, Fd socket)
      : Task(carrier.loop()),
        carrier_(carrier),
        socket_(std::move(socket)),
        readiness_(*this, socket_.get()) {}

 private:
  void step() override {
    std::array<char, 4096> datagram{};
    SocketAddress peer;
    const ssize_t size =
        ::recvfrom(socket_.get(), datagram.data(), datagram.size(), 0, peer.get(), &peer.length);
    if (size < 0) {
      readiness_.await_read();
      return;
    }
    carrier_.ask({datagram.data(), static_cast<size_t>(size)}, true,
                 [this, peer](const std::string& reply) mutable {
                   ::sendto(socket_.get(), reply.data(), reply.size(), 0, peer.get(), peer.length);
                 });
    wake();
  }

  QueryCarrier& carrier_;
  Fd socket_;
  Readiness readiness_;
};

class QueriesOverTcp final : public Task {
 public:
  QueriesOverTcp(QueryCarrier& carrier, Fd socket)
      : Task(carrier.loop()), carrier_(carrier), agent_(*this, std::move(socket)) {
    set_deadline(kIdleLimit);
  }

 private:
  static constexpr auto kIdleLimit = std::chrono::seconds(30);

  void step() override {
    agent_.fill();
    agent_.flush();
    if (is_waiting_ || agent_.congested()) return;
    WireReader reader(agent_.in().view());
    const std::string_view message = reader.counted(2);
    if (!reader.ok()) {
      if (agent_.input_ended() && agent_.unsent() == 0) finish();
      return;
    }
    set_deadline(kIdleLimit);
    is_waiting_ = true;
    const auto answer = [self = std::weak_ptr(self_)](const std::string& reply) {
      if (const auto alive = self.lock()) (*alive)->send(reply);
    };
    if (!carrier_.ask(message, false, answer)) finish();
    agent_.in().consume(2 + message.size());
  }
  void send(const std::string& reply) {
    agent_.out().append(with_length(reply));
    is_waiting_ = false;
    wake();
  }

  QueryCarrier& carrier_;
  Connection agent_;
  std::shared_ptr<QueriesOverTcp*> self_ = std::make_shared<QueriesOverTcp*>(this);
  bool is_waiting_ = false;
};

std::vector<Host> names_in(const std::filesystem::path& file) {
  std::vector<Host> names;
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line);) {
    const auto name = Host::parse_name(line);
    if (!name) throw InputError(quote(file.string()) + " is damaged");
    names.push_back(*name);
  }
  return names;
}

Fd bound_to(const Endpoint& endpoint, int type) {
  return std::move(bind_group(endpoint, type, 1).front());
}

}  // namespace

void run_sidecar(const SidecarOptions& options) {
  raise_descriptor_limit();
  const SignalQueue signals({SIGINT, SIGTERM});
  const std::vector<Host> earlier = names_in(options.names_file);
  std::ofstream names(options.names_file, std::ios::app);
  if (!options.names_file.empty() && !names)
    throw InputError("cannot write " + quote(options.names_file.string()));
  const auto note = [&](const Host& name) {
    return options.names_file.empty() || (names << name.text() + "\n").flush().good();
  };
  EventLoop loop;
  SidecarContext context{loop,
                         options.gateway,
                         options.gateway_name,
                         TlsClient(options.roots),
                         options.token_file,
                         SyntheticAddresses(options.synthetic_range, earlier, note)};
  loop.spawn<Listener>(
      loop, bound_to(options.capture, SOCK_STREAM), [&](Fd socket, const Endpoint& /*peer*/) {
        const auto dialled = original_destination(socket.get());
        if (!dialled || dialled->address.is_loopback()) return;
        Host host = context.addresses.name_at(dialled->address).value_or(Host(dialled->address));
        loop.spawn<CapturedConnection>(context, std::move(socket),
                                       Destination{std::move(host), dialled->port});
      });
  auto& carrier = loop.spawn<QueryCarrier>(context);
  loop.spawn<QueriesOverUdp>(carrier, bound_to(options.resolver, SOCK_DGRAM));
  loop.spawn<Listener>(loop, bound_to(options.resolver, SOCK_STREAM),
                       [&](Fd socket, const Endpoint& /*peer*/) {
                         loop.spawn<QueriesOverTcp>(carrier, std::move(socket));
                       });
  loop.spawn<Ticker>(loop, [&] {
    if (signals.next()) loop.stop();
  });
  inform("carrying this pod's traffic to " + options.gateway.text());
  loop.run();
  loop.cancel_all();
}

}  // namespace weir
