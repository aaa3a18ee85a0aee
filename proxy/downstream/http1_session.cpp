#include "proxy/downstream/http1_session.hpp"

#include "base/invariant.hpp"
#include "proxy/downstream/protocol_sniffer.hpp"
#include "proxy/limits.hpp"

namespace weir {

Http1Session::Http1Session(ProxyContext& proxy, Client client, Connection&& connection,
                           std::optional<Login> login)
    : Task(proxy.loop, client.group()),
      proxy_(proxy),
      client_(std::move(client)),
      login_(std::move(login)),
      connection_(*this, std::move(connection)) {
  set_deadline(kKeepAliveLimit);
}

Http1Session::Http1Session(Connection&& connection, Route route,
                           std::unique_ptr<ConnectionRecord> connection_record)
    : Task(connection_record->proxy().loop, connection_record->client().group()),
      proxy_(connection_record->proxy()),
      client_(connection_record->client()),
      route_(std::move(route)),
      connection_record_(std::move(connection_record)),
      connection_(*this, std::move(connection)) {
  set_deadline(kKeepAliveLimit);
}

void Http1Session::step() {
  advance();
  if (!finished() && connection_.fill()) advance();
  if (finished()) return;
  const bool was_congested = congested();
  const bool sent = connection_.flush();
  if (sent && was_congested && !congested()) {
    if (exchange_) {
      exchange_->on_downstream_drained();
    } else {
      wake();
    }
  }
  if (connection_.read_failed() || connection_.write_failed()) finish();
  watch_time(sent);
}

void Http1Session::watch_time(bool sent) {
  const bool was_stalled = std::exchange(stalled_, exchange_ && congested());
  if (stalled_ && (sent || !was_stalled)) set_deadline(kStallLimit);
  if (was_stalled && !stalled_ && exchange_) clear_deadline();
  if (exchange_ && connection_.input_ended() && !stalled_) set_deadline(kHalfClosedLimit);
  if (loop().is_winding_down() && !exchange_ && !head_begun_ && connection_.in().empty())
    set_deadline(kLastCallLimit);
  // Unlike a plain half-close, this nearly always means that the client has given up.
  if (connection_.tls() != nullptr && connection_.input_ended())
    set_deadline(kAfterCloseNotifyLimit);
}

void Http1Session::advance() {
  while (!finished()) {
    if (!exchange_ && !begin_exchange()) return;
    relay_request_body();
    if (!finished() && (connection_.input_ended() || connection_.readiness().hung_up()))
      exchange_->on_client_gone();
    if (!exchange_->done()) return;
    exchange_.reset();
    if (closes_after_response_) close();
    set_deadline(kKeepAliveLimit);
    if (!finished() && !connection_.in().empty() && yields()) return;
  }
}

bool Http1Session::yields() {
  const bool is_time = loop().should_yield();
  if (is_time) wake();
  return is_time;
}

bool Http1Session::begin_exchange() {
  Buffer& in = connection_.in();
  if (congested()) return false;
  if (!in.empty() && proxy_.recorder.slows(client_.id, loop().now())) {
    wake_at_next_tick();
    return false;
  }
  // Some clients follow a body with an empty line.
  while (in.view().starts_with("\r\n")) {
    in.consume(2);
    reader_ = {};
  }
  const Parsed parsed = reader_.read_request(in.view(), head_);
  if (parsed.failed()) {
    reject(refusal_of(parsed));
    return true;
  }
  if (!parsed.is_done()) {
    if (connection_.input_ended() && !in.empty()) {
      reject({Reason::bad_request, {}, "the connection ended in the middle of a request head"});
      return true;
    }
    if (connection_.input_ended()) close();
    if (!finished() && !in.empty() && !std::exchange(head_begun_, true))
      set_deadline(kHeadTimeLimit);
    return false;
  }
  head_begun_ = false;
  clear_deadline();
  if (has_another_login()) {
    proxy_.identify(client_, std::move(connection_));
    finish();
    return false;
  }
  if (equals_ignoring_case(head_.method, "CONNECT")) {
    begin_connect(parsed.used);
    return !finished();
  }
  in.consume(parsed.used);
  body_ = BodyDecoder(head_);
  closes_after_response_ = !head_.keep_alive || route_.refusal;
  new_exchange(parsed.used);
  exchange_->start(head_, route_);
  return true;
}

// Another proxy may send the requests of several clients over one connection.
bool Http1Session::has_another_login() const {
  return login_ && (head_.fields.find("proxy-authorization").value_or("") != login_->field ||
                    loop().now() > login_->until);
}

void Http1Session::begin_connect(size_t head_size) {
  const auto authority = Authority::parse(head_.target);
  if (!authority || !authority->port || head_.has_body() || route_.destination) {
    reject({Reason::bad_request, {}, "CONNECT takes HOST:PORT and no body, and only at the proxy"});
    return;
  }
  connection_.in().consume(head_size);
  loop().spawn<ProtocolSniffer>(proxy_, client_, std::move(connection_),
                                Destination{authority->host, *authority->port}, head_);
  finish();
}

void Http1Session::relay_request_body() {
  Buffer& in = connection_.in();
  while (exchange_->wants_request_body()) {
    const auto [parsed, data] = body_.next(in.view());
    if (parsed.failed()) {
      reject(refusal_of(parsed));
      return;
    }
    if (!data.empty()) exchange_->on_request_body(data);
    in.consume(parsed.used);
    exchange_->context().record().source_bytes += parsed.used;
    if (parsed.is_done()) {
      exchange_->on_request_end(body_.trailers());
    } else if (parsed.used == 0) {
      if (connection_.input_ended() && body_.may_end()) {
        exchange_->on_request_end({});
      } else if (connection_.input_ended()) {
        close();
      }
      return;
    } else if (!in.empty() && yields()) {
      return;
    }
  }
}

void Http1Session::new_exchange(size_t head_size) {
  invariant(!exchange_, "an HTTP/1 session has one exchange at a time");
  ConnectionRecord::withdraw(connection_record_);
  exchange_ = std::make_unique<Exchange>(proxy_, client_, *this);
  exchange_->context().record().source_bytes = head_size;
}

void Http1Session::reject(const Refusal& refusal) {
  closes_after_response_ = true;
  if (exchange_) {
    exchange_->refuse(refusal);
  } else {
    new_exchange(connection_.in().size());
    exchange_->reject(refusal, route_);
  }
}

void Http1Session::close() {
  if (exchange_ && !exchange_->done() && ends_by_closing_) ending_ = LingeringClose::Ending::reset;
  loop().spawn<LingeringClose>(loop(), client_.group(), std::move(connection_), ending_);
  finish();
}

void Http1Session::on_policy_change() {
  if (exchange_) exchange_->on_policy_change();
  wake();
  if (!is_outdated(route_, *client_.sandbox->policy.load())) return;
  closes_after_response_ = true;
  if (!exchange_) close();
}

void Http1Session::on_out_of_memory() {
  if (!exchange_ || !exchange_->done())
    reject(exchange_ ? exchange_->context().out_of_memory() : proxy_.limiter.out_of_memory());
  connection_.in().clear();
  close();
}

void Http1Session::on_deadline() {
  if (head_begun_) {
    reject({Reason::bad_request, {}, "the request head took over 30 seconds to arrive"});
  } else if (stalled_ && (connection_.tls() == nullptr || !connection_.input_ended())) {
    exchange_->context().note_fault(stalled_reader());
    connection_.reset_on_close();
    finish();
  } else {
    close();
  }
}

void Http1Session::note_sent(size_t count) {
  exchange_->context().record().destination_bytes += count;
  wake();
}

void Http1Session::send_head(const ResponseHead& head) {
  if (finished() || (head.is_interim() && head_.http10)) return;
  std::string_view connection;
  if (!head.is_interim()) {
    ends_by_closing_ = head_.http10 && length_is_unknown(head);
    // With a body unread, or a request not understood, nobody knows where the next one starts.
    closes_after_response_ = closes_after_response_ || ends_by_closing_ ||
                             loop().is_winding_down() || !exchange_->request_received() ||
                             (head_.has_body() && !exchange_->context().verdict().allowed()) ||
                             exchange_->context().record().reason == Reason::bad_request;
    if (head_.http10) connection = "keep-alive";
    if (closes_after_response_) connection = "close";
  }
  if (head.switches_protocols()) {
    connection = "Upgrade";
    ends_by_closing_ = true;
    body_ = BodyDecoder(head);
  }
  const size_t before = connection_.out().size();
  writer_.response_head(connection_.out(), head, connection, head_.http10);
  note_sent(connection_.out().size() - before);
}

void Http1Session::send_body(std::string_view data) {
  const size_t before = connection_.out().size();
  if (writer_.makes_chunks()) {
    writer_.body(connection_.out(), data);
    note_sent(connection_.out().size() - before);
  } else {
    connection_.queue(data);
    note_sent(data.size());
  }
}

void Http1Session::send_end(const Fields& trailers) {
  const size_t before = connection_.out().size();
  writer_.end(connection_.out(), trailers);
  note_sent(connection_.out().size() - before);
}

void Http1Session::cut() {
  closes_after_response_ = true;
  if (ends_by_closing_) ending_ = LingeringClose::Ending::reset;
  wake();
}

}  // namespace weir
