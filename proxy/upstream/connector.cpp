#include "proxy/upstream/connector.hpp"

#include "certs/resumption.hpp"
#include "proxy/exchange.hpp"
#include "proxy/limits.hpp"
#include "proxy/upstream/http1_upstream.hpp"
#include "proxy/upstream/http2_upstream.hpp"
#include "proxy/upstream/tls_faults.hpp"

namespace weir {
namespace {

void resume_for(const Client& client, const Destination& origin, SSL* session) {
  const TlsTickets::Key key{client.own_address(), origin};
  const auto keep = [key, sandbox = std::weak_ptr(client.sandbox)](std::string ticket) {
    if (const auto alive = sandbox.lock()) alive->tls_tickets.add(key, std::move(ticket));
  };
  resume_with(session, client.sandbox->tls_tickets.take(key), keep, std::time(nullptr));
}

}  // namespace

Connector::Connector(Exchange& exchange, Manner manner)
    : Task(exchange.proxy().loop, exchange.context().client().group()),
      exchange_(&exchange),
      proxy_(exchange.proxy()),
      key_(exchange.upstream_key()) {
  if (manner == Manner::sharing && !proxy_.pool.join_line(key_, *this)) {
    stage_ = Stage::waiting_in_line;
  }
}

Connector::~Connector() {
  proxy_.pool.leave_line(key_, *this);
  if (exchange_ != nullptr) exchange_->on_upstream_done();
}

void Connector::abandon() {
  exchange_ = nullptr;
  finish();
}

Exchange& Connector::leave() {
  finish();
  return *std::exchange(exchange_, nullptr);
}

void Connector::step() {
  if (stage_ == Stage::waiting_in_line) await_first_in_line();
  if (!finished() && stage_ == Stage::dialling) await_connection();
  if (!finished() && stage_ == Stage::verifying) await_handshake();
}

void Connector::on_out_of_memory() {
  Exchange& exchange = leave();
  exchange.refuse(exchange.context().out_of_memory());
}

void Connector::on_deadline() {
  if (stage_ == Stage::verifying) {
    leave().on_upstream_fault({"connection_timeout", "it did not finish the TLS handshake"});
  } else {
    wake();
  }
}

void Connector::await_first_in_line() {
  if (proxy_.pool.is_in_line(key_, *this)) return;
  if (PooledConnection* shared = exchange_->take_pooled_connection()) {
    hand_over(*shared);
  } else {
    stage_ = Stage::dialling;
  }
}

void Connector::await_connection() {
  if (!dial_) {
    dial_.emplace(
        *this, proxy_, exchange_->context(), key_.destination,
        key_.transport == Transport::to_parent ? Dial::Goal::reach_parent : Dial::Goal::connect);
  }
  auto outcome = dial_->advance();
  if (!outcome) {
    set_deadline({});
    return;
  }
  dial_.reset();
  if (const auto* refusal = std::get_if<Refusal>(&*outcome)) {
    leave().refuse(*refusal);
    return;
  }
  if (const auto* fault = std::get_if<Fault>(&*outcome)) {
    leave().on_upstream_fault(*fault);
    return;
  }
  connected_.emplace(std::move(std::get<Dial::Connected>(*outcome)));
  if (!exchange_->addressing().secure) {
    start_upstream();
    return;
  }
  const Alpn alpn = key_.transport == Transport::tls ? Alpn::http2_first : Alpn::http1;
  if (SSL* session = proxy_.tls.connect_to(key_.destination.host, alpn)) {
    connected_->connection.start_tls(session);
    resume_for(exchange_->context().client(), key_.destination, session);
    stage_ = Stage::verifying;
    set_deadline(kDialTimeLimit);
  } else {
    leave().on_upstream_fault({"proxy_internal_error", "TLS cannot be set up"});
  }
}

void Connector::await_handshake() {
  Connection& connection = connected_->connection;
  if (!connection.shake_hands()) return;
  const TlsStream& tls = *connection.tls();
  if (tls.established()) {
    start_upstream();
  } else if (tls.distrusts_peer() || connection.input_ended()) {
    leave().on_upstream_fault(handshake_fault(tls));
  }
}

void Connector::start_upstream() {
  const TlsStream* tls = connected_->connection.tls();
  if (key_.transport == Transport::http2 || (tls != nullptr && tls->speaks_http2())) {
    auto& origin = loop().spawn<Http2Upstream>(proxy_, key_, std::move(*connected_));
    proxy_.pool.pass_place(key_, *this, origin);
    hand_over(origin);
  } else {
    hand_over(loop().spawn<Http1Upstream>(proxy_, key_, std::move(*connected_)));
  }
}

void Connector::hand_over(PooledConnection& origin) {
  Upstream& side = leave().use(origin);
  side.send_body(body_.view());
  if (trailers_) side.send_end(*trailers_);
}

}  // namespace weir
