#include "proxy/downstream/protocol_sniffer.hpp"

#include <algorithm>

#include "base/invariant.hpp"
#include "base/trace.hpp"
#include "net/client_hello.hpp"
#include "net/lingering_close.hpp"
#include "policy/review/known_hosts.hpp"
#include "proxy/downstream/http1_session.hpp"
#include "proxy/downstream/http2_session.hpp"
#include "proxy/downstream/tls_acceptor.hpp"
#include "proxy/limits.hpp"
#include "proxy/tunnel.hpp"

namespace weir {
namespace {

// How long a captured connection that will be refused has to show that it speaks HTTP or TLS, in
// which the refusal can be explained. Its client may be waiting for the server to speak first.
constexpr auto kRefusalGrace = std::chrono::seconds(1);

constexpr std::string_view kEstablished = "HTTP/1.1 200 Connection established\r\n\r\n";
constexpr std::string_view kTlsAccessDenied{"\x15\x03\x03\x00\x02\x02\x31", 7};
constexpr std::string_view kTlsInternalError{"\x15\x03\x03\x00\x02\x02\x50", 7};

}  // namespace

ProtocolSniffer::ProtocolSniffer(ProxyContext& proxy, const Client& client, Connection&& connection,
                                 Destination destination, const RequestHead& connect)
    : Task(proxy.loop, client.group()),
      proxy_(proxy),
      destination_(std::move(destination)),
      context_(std::make_unique<RequestContext>(proxy, client, "tunnel")),
      client_(*this, std::move(connection)),
      owes_connect_reply_(true),
      // pip and npm send no User-Agent here, and do show the reason phrase of a refused CONNECT.
      // But only a request can be scanned, and that matters more under on_alert.
      refuses_inside_tls_(client.trusts_gateway() && (connect.fields.find("user-agent") ||
                                                      context_->policy().quarantines_on_alert())) {
  context_->record().method = "CONNECT";
  context_->record().user_agent = connect.fields.find("user-agent").value_or("");
  trace(client.connection, {"CONNECT to port", destination_.port});
  context_->policy().detector_set().redact(context_->record().user_agent);
  context_->record().head_is_searched = true;
}

ProtocolSniffer::ProtocolSniffer(ProxyContext& proxy, const Client& client, Connection&& captured,
                                 Destination destination)
    : Task(proxy.loop, client.group()),
      proxy_(proxy),
      destination_(std::move(destination)),
      context_(std::make_unique<RequestContext>(proxy, client, "tunnel")),
      client_(*this, std::move(captured)),
      refuses_inside_tls_(client.trusts_gateway()) {}

void ProtocolSniffer::step() {
  if (stage_ == Stage::new_arrival && proxy_.recorder.slows(context_->client().id, loop().now())) {
    wake_at_next_tick();
    return;
  }
  if (stage_ == Stage::new_arrival && context_->draws_for(Target::connection(destination_))) {
    wake();
    return;
  }
  if (stage_ == Stage::new_arrival) admit();
  if (!finished() && stage_ == Stage::dialling) await_upstream();
  if (!finished() && stage_ == Stage::listening) read_first_bytes();
  if (!finished() && stage_ == Stage::asking) await_answer();
}

void ProtocolSniffer::admit() {
  if (auto refusal = context_->judge(Target::connection(destination_))) refusal_ = refusal;
  // What a person is asked depends on what the connection turns out to carry.
  is_undecided_ = refusal_ && context_->may_ask(*refusal_);
  if (is_undecided_) {
    refuses_inside_tls_ = true;
    context_->record().defer_start();
    listen();
    return;
  }
  const Passage passage = context_->verdict().passage;
  // The reply to a CONNECT is the last word in plain text, and on any port but 80 TLS follows.
  const bool passthrough =
      passage == Passage::passthrough && owes_connect_reply_ && destination_.port != 80;
  cleared_for_tunnel_ = passage == Passage::raw;
  if (cleared_for_tunnel_) refuses_inside_tls_ = false;
  // Only the request can show whether it is one that a quiet rule covers.
  const auto is_quiet = [](const RuleGroup* group) { return group->any_rule()->quiet; };
  if (refusal_ && refusal_->narrowest && context_->client().trusts_gateway() &&
      std::ranges::any_of(context_->rules().denied().find(destination_.host, destination_.port),
                          is_quiet)) {
    refuses_inside_tls_ = true;
  }
  if (!refusal_ && (cleared_for_tunnel_ || passthrough)) refusal_ = judge_tunnel();

  if (refusal_ && (owes_connect_reply_ || cleared_for_tunnel_ || destination_.host.address())) {
    refuse(*refusal_);
  } else if (!refusal_ && (cleared_for_tunnel_ || passthrough)) {
    dial(Dial::Goal::connect);
  } else if (owes_connect_reply_ && !refuses_inside_tls_) {
    dial(Dial::Goal::resolve);
  } else {
    listen();
  }
}

std::optional<Refusal> ProtocolSniffer::judge_tunnel() {
  auto refusal = context_->judge(Target::tunnel(destination_));
  if (!refusal) refusal = context_->spend(1, Terms::only_asking);
  return refusal || !upstream_ ? refusal : context_->judge_address(upstream_->address);
}

void ProtocolSniffer::dial(Dial::Goal goal) {
  stage_ = Stage::dialling;
  dial_.emplace(*this, proxy_, *context_, destination_, goal);
}

void ProtocolSniffer::await_upstream() {
  auto outcome = dial_->advance();
  if (!outcome) {
    set_deadline({});
    return;
  }
  dial_.reset();
  if (auto* connected = std::get_if<Dial::Connected>(&*outcome)) {
    upstream_.emplace(std::move(*connected));
  }
  if (const auto* refusal = std::get_if<Refusal>(&*outcome)) {
    refuse(*refusal);
  } else if (const auto* fault = std::get_if<Fault>(&*outcome)) {
    context_->note_fault(*fault);
    turn_away(LocalReply(*fault, destination_.host.text()));
  } else if (cleared_for_tunnel_) {
    become_tunnel();
  } else {
    listen();
  }
}

void ProtocolSniffer::accept_connect() {
  if (!std::exchange(owes_connect_reply_, false)) return;
  client_.out().append(kEstablished);
  context_->record().status = 200;
}

void ProtocolSniffer::listen() {
  const bool client_speaks_first = owes_connect_reply_ || destination_.port == 443;
  const bool is_hopeless =
      (refusal_ && !client_speaks_first) || !raw_service_on(destination_.port).empty();
  set_deadline(is_hopeless ? kRefusalGrace : kHeadTimeLimit);
  accept_connect();
  stage_ = Stage::listening;
}

void ProtocolSniffer::on_deadline() {
  if (stage_ == Stage::listening) {
    refuse_other_protocol();
  } else if (stage_ == Stage::asking) {
    refuse_outright(held_->refusal());
  } else {
    wake();
  }
}

void ProtocolSniffer::on_policy_change() {
  if (held_) wake();
  if (refusal_) return;
  if (const auto refusal = context_->judge_again()) refuse_outright(*refusal);
  wake();
}

void ProtocolSniffer::on_out_of_memory() { refuse_outright(context_->out_of_memory()); }

void ProtocolSniffer::on_cancel() {
  client_.reset_on_close();
  if (stage_ == Stage::new_arrival) refusal_ = context_->judge(Target::connection(destination_));
  if (refusal_) context_->note_refusal(*refusal_);
  context_->note_fault({"connection_terminated", "the sandbox or the gateway stopped"});
}

void ProtocolSniffer::read_first_bytes() {
  client_.flush();
  client_.fill();
  const std::string_view input = client_.in().view();
  if (!input.empty() && !starts_like_tls(input)) {
    read_plain_text(input);
    return;
  }
  ClientHello hello;
  const Parsed parsed = read_client_hello(input, hello);
  if (parsed.is_done()) {
    take_hello(hello.server_name);
  } else if (parsed.failed()) {
    refuse_outright(refusal_.value_or(refusal_of(parsed)));
  } else if (client_.input_ended()) {
    if (refusal_) context_->note_refusal(*refusal_);
    context_->note_fault({"connection_terminated", "the client left before it said anything"});
    finish();
  }
}

void ProtocolSniffer::read_plain_text(std::string_view input) {
  const size_t line_end = input.find('\n');
  const bool has_line = line_end != std::string_view::npos;
  if (!is_letter(input[0]) ||
      (has_line && input.substr(0, line_end).find(" HTTP/") == std::string_view::npos)) {
    refuse_other_protocol();
  } else if (has_line || input.size() >= kMaxHeadSize || client_.input_ended()) {
    become_session({.clear_http2 = input.starts_with(kHttp2Preface)});
  }
}

void ProtocolSniffer::take_hello(const std::optional<std::string>& server_name) {
  context_->record().server_name = server_name.value_or("");
  if (const auto mismatch = check_sni(destination_, server_name)) {
    refuse_outright(refusal_.value_or(*mismatch));
    return;
  }
  hello_agrees_ = true;
  const bool inspected = context_->verdict().passage == Passage::inspected;
  if (!refusal_ && !inspected) refusal_ = judge_tunnel();
  if (is_undecided_ && !context_->rules().settings().inspect.value_or(true)) {
    ask_a_person(*refusal_);
  } else if (refusal_) {
    refuse(*refusal_);
  } else if (inspected) {
    become_session({.secure = true});
  } else if (upstream_) {
    become_tunnel();
  } else {
    cleared_for_tunnel_ = true;
    dial(Dial::Goal::connect);
    wake();
  }
}

void ProtocolSniffer::become_session(Route route) {
  route.destination = destination_;
  route.refusal = refusal_;
  route.is_undecided = is_undecided_;
  auto connection_record = std::make_unique<ConnectionRecord>(proxy_, std::move(context_), route);
  if (route.secure) {
    loop().spawn<TlsAcceptor>(std::move(client_), std::move(route), std::move(connection_record));
  } else if (route.clear_http2) {
    loop().spawn<Http2Session>(std::move(client_), std::move(route), std::move(connection_record));
  } else {
    loop().spawn<Http1Session>(std::move(client_), std::move(route), std::move(connection_record));
  }
  finish();
}

void ProtocolSniffer::become_tunnel() {
  invariant(!refusal_ && upstream_, "only an allowed, dialled connection becomes a tunnel");
  trace(context_->client().connection, {"becomes a tunnel"});
  accept_connect();
  loop().spawn<Tunnel>(proxy_, std::move(context_), std::move(client_),
                       std::move(upstream_->connection));
  finish();
}

void ProtocolSniffer::refuse_other_protocol() {
  Refusal refusal = refusal_.value_or(
      Refusal{Reason::bad_request, destination_.text(),
              "it speaks neither HTTP nor TLS, and no rule for it has protocol: tcp"});
  // Where neither its bytes nor its port show it, a rule for raw bytes would be a guess.
  const bool is_raw = !client_.in().empty() || !raw_service_on(destination_.port).empty() ||
                      (is_undecided_ && destination_.port != 80 && destination_.port != 443);
  if (!refusal_ || (refusal.narrowest && is_raw)) {
    Rule rule = parse_rule(destination_.text(), Action::allow);
    rule.raw_tcp = true;
    refusal.narrowest = std::make_shared<const Rule>(std::move(rule));
  }
  if (is_raw && context_->may_ask(refusal)) {
    ask_a_person(refusal);
  } else {
    refuse_outright(refusal);
  }
}

void ProtocolSniffer::ask_a_person(const Refusal& refusal) {
  refusal_ = refusal;
  held_ = std::make_unique<HeldRequest>(*context_, refusal);
  stage_ = Stage::asking;
  set_deadline(held_->time_limit());
  wake();
}

void ProtocolSniffer::await_answer() {
  client_.fill();
  const auto state = client_.input_ended() ? HeldRequest::State::refused : held_->state();
  if (state == HeldRequest::State::refused) refuse_outright(held_->refusal());
  if (state != HeldRequest::State::judge_anew) return;
  held_.reset();
  refusal_.reset();
  stage_ = Stage::new_arrival;
  clear_deadline();
  wake();
}

void ProtocolSniffer::refuse(const Refusal& refusal) {
  refusal_ = refusal;
  if (refuses_inside_tls_ && owes_connect_reply_) {
    listen();
  } else if (refuses_inside_tls_ && hello_agrees_) {
    become_session({.secure = true});
  } else {
    refuse_outright(refusal);
  }
}

void ProtocolSniffer::refuse_outright(const Refusal& refusal) {
  context_->record().source_bytes = client_.in().size();
  context_->note_refusal(refusal);
  turn_away(LocalReply(refusal, context_->client().sandbox->name));
}

void ProtocolSniffer::turn_away(const LocalReply& reply) {
  Buffer& out = client_.out();
  const size_t before = out.size();
  if (owes_connect_reply_) {
    Http1Writer().response_head(out, reply.head, "close", false);
    out.append(reply.body);
    context_->record().status = reply.head.status;
  } else if (starts_like_tls(client_.in().view())) {
    out.append(reply.head.status < 500 ? kTlsAccessDenied : kTlsInternalError);
  }
  context_->record().destination_bytes = out.size() - before;
  const auto ending =
      out.size() > before ? LingeringClose::Ending::clean : LingeringClose::Ending::reset;
  loop().spawn<LingeringClose>(loop(), context_->client().group(), std::move(client_), ending);
  finish();
}

}  // namespace weir
