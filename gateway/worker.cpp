#include "gateway/worker.hpp"

#include <pthread.h>

#include "base/diagnostics.hpp"
#include "base/trace.hpp"
#include "dns/tcp_session.hpp"
#include "dns/udp_server.hpp"
#include "gateway/fleet/reception.hpp"
#include "net/sockets.hpp"
#include "net/thread_slice.hpp"
#include "net/ticker.hpp"
#include "proxy/downstream/http1_session.hpp"
#include "proxy/downstream/overflow.hpp"
#include "proxy/downstream/protocol_sniffer.hpp"

namespace weir {

namespace {

bool is_past_its_share(const Client& client, const Limiter& limiter) {
  return client.permit->excess() > 0 || limiter.is_short_of_memory(client.id);
}

}  // namespace

Worker::Worker(Shared& shared, std::vector<Listening> sockets)
    : shared_(shared),
      recorder_(shared.log),
      directory_(shared.unleased),
      resolver_(loop_.spawn<Resolver>(loop_, shared.answers, shared.hosts, shared.resolver)),
      dns_{{recorder_, shared.limiter, loop_, shared.closed, nullptr, {}, shared.on_news},
           loop_,
           resolver_},
      proxy_{{recorder_, shared.limiter, loop_, shared.closed,
              shared.parent ? &*shared.parent : nullptr, shared.advisories.finder(), shared.on_news,
              shared.cache.get()},
             loop_,
             resolver_,
             shared.tls} {
  loop_.set_memory_limit(shared.limiter.limits().memory_to_go_on());
  loop_.set_error_handler(
      [this](const TaskGroup& group, const std::exception& error) { on_error(group, error); });
  loop_.spawn<Ticker>(loop_, [this] { on_tick(); });
  proxy_.identify = [this](Client client, Connection&& connection) {
    client.sandbox = shared_.unleased;
    client.id = Members::share_of_stranger(client.source.address);
    // The connection has the only permit, which it gives up once it is known.
    client.permit = nullptr;
    loop_.spawn<Reception>(proxy_, dns_, *shared_.members, std::move(client),
                           std::move(connection));
  };
  for (auto& [role, socket] : sockets) {
    if (role == ListenerRole::dns_udp) {
      udp_ = &loop_.spawn<UdpDnsServer>(dns_, directory_, std::move(socket));
    } else {
      listeners_.push_back(&listen(role, std::move(socket), std::nullopt));
    }
  }
  thread_ = std::thread([this] {
    ::pthread_setname_np(::pthread_self(), "weir-worker");
    ask_for_short_time_slices();
    loop_.run();
    loop_.cancel_all();
  });
}

Worker::~Worker() {
  loop_.stop();
  thread_.join();
}

void Worker::on_tick() {
  ticks_unanswered_ = 0;
  recorder_.announce_long_lived(loop_.now());
  for (auto& [sandbox, handed] : handed_over_) listen(handed);
  // A grant ends by itself, whether or not the control thread says so.
  for (const auto& [address, sandbox] : directory_.leased()) {
    const auto policy = sandbox->policy.load();
    if (std::exchange(policies_seen_[sandbox.get()], policy.get()) != policy.get())
      loop_.tell_of_policy_change(sandbox.get());
  }
}

void Worker::on_error(const TaskGroup& group, const std::exception& error) {
  if (const auto found = handed_over_.find(group.sandbox); found != handed_over_.end())
    found->second.is_served = false;
  // A sandbox may be able to bring it about at will.
  if (loop_.now() < next_error_record_) return;
  next_error_record_ = loop_.now() + std::chrono::seconds(1);
  std::string message = std::string("internal error: ") + error.what();
  const auto* sandbox = static_cast<const Sandbox*>(group.sandbox);
  if (sandbox != nullptr) {
    sandbox->policy.load()->detector_set().redact(message);
    message += "; that client's connections on one thread are cut";
  }
  warn(message);
  Record event = life_cycle_event("internal-error", message);
  if (sandbox != nullptr) event.sender = sandbox->sender();
  shared_.life_cycle.add(event);
}

// On a listener that has an owner, a source address proves nothing: the sandbox chooses it.
Listener& Worker::listen(ListenerRole role, Fd socket, const std::optional<Client>& owner) {
  const auto take = [this, role, owner](Fd accepted, const Endpoint& peer) {
    Client client = owner ? *owner : directory_.identify(peer);
    client.source.port = peer.port;
    if (shared_.members) client.id = Members::share_of_stranger(peer.address);
    serve(role, std::move(client), std::move(accepted));
  };
  return loop_.spawn<Listener>(loop_, std::move(socket), take,
                               owner ? owner->group() : TaskGroup());
}

void Worker::listen(HandedOver& handed) {
  if (handed.is_served || loop_.is_winding_down()) return;
  std::vector<Listening> copies;
  for (const auto& [role, socket] : handed.sockets) {
    if (!copies.emplace_back(Listening{role, socket.copy()}).socket) return;
  }
  handed.is_served = true;
  for (auto& [role, socket] : copies) {
    if (role == ListenerRole::dns_udp) {
      loop_.spawn<UdpDnsServer>(dns_, directory_, std::move(socket), handed.owner);
    } else {
      listen(role, std::move(socket), handed.owner);
    }
  }
}

void Worker::serve(ListenerRole role, Client client, Fd socket) {
  client.permit =
      std::make_shared<const Permit>(proxy_.limiter.acquire(client.id, Limiter::Kind::connection));
  if (client.permit->place() > Limiter::kMaxAutotunedSockets) cap_buffers(socket.get());
  static std::atomic<uint64_t> connections = 0;
  client.connection = ++connections;
  trace(client.connection, {"accepted from", client.source});
  if (role == ListenerRole::proxy) {
    serve_proxy(std::move(client), std::move(socket));
  } else if (role == ListenerRole::capture) {
    serve_transparent(client, std::move(socket));
  } else {
    serve_dns(client, std::move(socket));
  }
}

SSL* Worker::new_tls_session() {
  if (shared_.tls_name) return proxy_.tls.accept_as(*shared_.tls_name, Alpn::http1, proxy_.leaves);
  return shared_.certificate.load()->accept();
}

void Worker::serve_proxy(Client client, Fd socket) {
  if (is_past_its_share(client, proxy_.limiter)) {
    turn_away_excess(proxy_, client, std::move(socket), !shared_.speaks_tls);
    return;
  }
  Connection connection = connection_of(client, std::move(socket));
  if (shared_.speaks_tls) connection.wrap_in_tls(new_tls_session());
  if (shared_.members) {
    proxy_.identify(client, std::move(connection));
  } else {
    loop_.spawn<Http1Session>(proxy_, std::move(client), std::move(connection));
  }
}

// The resolver stands in as its owner, until the task that takes it over has been made.
Connection Worker::connection_of(const Client& client, Fd socket) {
  return {resolver_, std::move(socket), client.permit};
}

void Worker::serve_transparent(const Client& client, Fd socket) {
  // With no destination known it is judged as one for 0.0.0.0, which nothing allows.
  const Endpoint dialled =
      original_destination(socket.get()).value_or(Endpoint{IpAddress::from_v4(0)});
  Destination destination = client.sandbox->destination_of(dialled);
  if (is_past_its_share(client, proxy_.limiter)) {
    turn_away_excess(proxy_, client, std::move(socket), destination.port == 80, destination);
  } else {
    loop_.spawn<ProtocolSniffer>(proxy_, client, connection_of(client, std::move(socket)),
                                 std::move(destination));
  }
}

void Worker::serve_dns(const Client& client, Fd socket) {
  if (is_past_its_share(client, proxy_.limiter)) {
    turn_away_excess(proxy_, client, std::move(socket), false);
  } else {
    loop_.spawn<TcpDnsSession>(dns_, client, connection_of(client, std::move(socket)));
  }
}

// What is queued came from the address's last holder, and must be taken as that one's.
void Worker::drain_for(const IpAddress& address) {
  try {
    for (Listener* listener : listeners_) listener->drain();
    if (udp_ != nullptr) udp_->drain_for(address);
  } catch (const std::exception& error) {
    on_error({}, error);
  }
}

// So that its last attempts are on record.
void Worker::drain_own(const Sandbox* sandbox) {
  const auto handed = handed_over_.extract(sandbox);
  if (handed.empty()) return;
  try {
    for (auto& [role, socket] : handed.mapped().sockets) {
      if (role != ListenerRole::dns_udp)
        listen(role, std::move(socket), handed.mapped().owner).drain();
    }
  } catch (const std::exception& error) {
    on_error({}, error);
  }
}

void Worker::add_sandbox(const IpAddress& address, std::shared_ptr<Sandbox> sandbox,
                         std::vector<Listening> listeners, Completion completion) {
  loop_.post([this, address, sandbox = std::move(sandbox), completion = std::move(completion),
              own = std::make_shared<std::vector<Listening>>(std::move(listeners))] {
    drain_for(address);
    directory_.add(address, sandbox);
    listen(handed_over_[sandbox.get()] = {directory_.identify({address}), std::move(*own)});
    loop_.expect_neighbours(directory_.leased().size() > 1);
  });
}

void Worker::remove_sandbox(const IpAddress& address, std::shared_ptr<Sandbox> sandbox,
                            Completion completion) {
  loop_.post([this, address, sandbox = std::move(sandbox), completion = std::move(completion)] {
    drain_for(address);
    drain_own(sandbox.get());
    directory_.remove(address);
    policies_seen_.erase(sandbox.get());
    loop_.cancel_sandbox(sandbox.get());
    loop_.expect_neighbours(directory_.leased().size() > 1);
  });
}

void Worker::end_members(Members::Sandboxes sandboxes, Completion completion) {
  loop_.post([this, sandboxes = std::move(sandboxes), completion = std::move(completion)] {
    for (const auto& sandbox : sandboxes) loop_.cancel_sandbox(sandbox.get());
  });
}

void Worker::apply_new_policy(std::shared_ptr<Sandbox> sandbox, Completion completion) {
  loop_.post([this, sandbox = std::move(sandbox), completion = std::move(completion)] {
    loop_.tell_of_policy_change(sandbox.get());
  });
}

void Worker::cut_off(std::shared_ptr<Sandbox> sandbox, const IpAddress& address,
                     Completion completion) {
  loop_.post([this, sandbox = std::move(sandbox), address, completion = std::move(completion)] {
    // First, so that their records give the reason.
    loop_.tell_of_policy_change(sandbox.get());
    loop_.cancel_client({sandbox.get(), sandbox->member ? sandbox->member->share
                                                        : SandboxDirectory::id_of(address)});
    // Its listeners went with the rest, and its further attempts must be on record.
    if (const auto found = handed_over_.find(sandbox.get()); found != handed_over_.end()) {
      found->second.is_served = false;
      listen(found->second);
    }
  });
}

void Worker::send(Client client, RequestHead head, std::string body, SideRequest::Done done) {
  loop_.post([this, client = std::move(client), head = std::move(head), body = std::move(body),
              done = std::move(done)] {
    // Counted as a connection, so that a stop waits for it.
    Client counted = client;
    counted.permit = std::make_shared<const Permit>(
        proxy_.limiter.acquire(client.id, Limiter::Kind::connection));
    loop_.spawn<SideRequest>(proxy_, counted, head, body, done);
  });
}

void Worker::wind_down(Completion completion) {
  loop_.post([this, completion = std::move(completion)] {
    for (Listener* listener : std::exchange(listeners_, {})) {
      listener->drain();
      listener->finish();
    }
    loop_.wind_down();
  });
}

}  // namespace weir
