#include "proxy/exchange.hpp"

#include "base/invariant.hpp"
#include "base/trace.hpp"
#include "proxy/forwarding.hpp"
#include "proxy/limits.hpp"
#include "proxy/side_request.hpp"
#include "proxy/upstream/cache_upstream.hpp"
#include "proxy/upstream/connector.hpp"
#include "proxy/upstream/parent_tunnel.hpp"

namespace weir {
namespace {

bool is_final(const Step& step) { return !continues(step) && !std::holds_alternative<Pause>(step); }

// Keeps the alarm in step with a pause. One that only goes on keeps its deadline.
void follow(const Step& step, std::optional<Pause>& current, Alarm& alarm) {
  const auto* pause = std::get_if<Pause>(&step);
  if (pause == nullptr) {
    current.reset();
    alarm.clear();
    return;
  }
  const bool has_more_to_do = pause->until == Pause::Until::next_turn;
  const bool goes_on = current && current->until == pause->until &&
                       current->time_limit == pause->time_limit && alarm.is_set();
  if (has_more_to_do || !goes_on) alarm.set(pause->time_limit);
  if (has_more_to_do) alarm.wake();
  current = *pause;
}

}  // namespace

Exchange::Exchange(ProxyContext& proxy, const Client& client, Downstream& downstream)
    : proxy_(proxy),
      downstream_(downstream),
      context_(proxy, client, "http"),
      request_alarm_(proxy.loop, client.group(),
                     [this](bool expired) { on_request_alarm(expired); }),
      response_alarm_(proxy.loop, client.group(),
                      [this](bool expired) { on_response_alarm(expired); }) {}

Exchange::~Exchange() {
  if (upstream_ != nullptr) upstream_->abandon();
  if (OpenRecord& record = context_.record(); request_ && !record.head_is_searched) {
    // The path may hold only a part of a value that the query completes.
    std::string target = addressing().target;
    record.path = context_.policy().detector_set().redact(target) ? target : request_->facts.path;
  }
  if (response_ended_) return;
  if (const Refusal* refusal = chain_ ? chain_->pending_refusal() : nullptr)
    context_.note_refusal(*refusal);
  context_.note_fault({"connection_terminated", "the connection closed before the response ended"});
}

void Exchange::start(RequestHead& head, const Route& route, Filter* reader) {
  invariant(head_ == nullptr, "an exchange has one request");
  trace(context_.client().connection, {"request head of", head.fields.size(), "fields"});
  head_ = &head;
  clear_http2_ = route.clear_http2;
  request_received_ = !head.has_body();
  OpenRecord& record = context_.record();
  record.is_suspect = true;  // until the head has been scanned
  record.method = head.method;
  record.user_agent = head.fields.find("user-agent").value_or("");

  auto to = address_request(head, route);
  if (!to) {
    reject({Reason::bad_request, {}, "the target or Host is not a valid URL or host here"}, route);
    return;
  }
  record.scheme = to->secure ? "https" : "http";
  if (route.secure && !to->destination.host.address())
    record.server_name = to->destination.host.text();
  if (logs_in_a_connection(head)) downstream_.is_logged_in = true;
  request_.emplace(head, std::move(*to), route.is_undecided ? std::nullopt : route.refusal);
  request_->body_may_be_empty = downstream_.multiplexed() && head.framing == Framing::chunked;
  request_->resume = [this] { (response_pause_ ? response_alarm_ : request_alarm_).wake(); };
  request_->reader = reader;
  request_->clean_fields = downstream_.clean_fields();
  request_->fetch = [this](RequestHead own, std::shared_ptr<Filter> its_reader,
                           std::function<void(unsigned)> done) {
    return SideRequest::start(proxy_, context_.client(), std::move(own), std::move(its_reader),
                              std::move(done));
  };
  take_request_step(chain_.emplace(context_, *request_).run_request());
}

void Exchange::reject(const Refusal& refusal, const Route& route) {
  if (const auto& to = route.destination) context_.note_destination(to->host, to->port);
  refuse(refusal);
}

void Exchange::take_request_step(const Step& step) {
  if (is_final(step)) {
    stop(step);
    return;
  }
  const auto* pause = std::get_if<Pause>(&step);
  // The policy may have changed meanwhile.
  if (request_pause_) judge_again();
  if (!request_is_open()) return;
  follow(step, request_pause_, request_alarm_);
  if (pause != nullptr) trace(context_.client().connection, {"request paused"});
  // The origin cannot invite a body that must come before it is asked.
  if (pause != nullptr && pause->is_for_the_body() && pause->max_body > 0 &&
      head_->fields.lists("expect", "100-continue")) {
    head_->fields.remove("expect");
    ResponseHead invitation;
    invitation.status = 100;
    invitation.phrase = standard_phrase(invitation.status);
    downstream_.send_head(invitation);
  }
  forward_request();
}

void Exchange::forward_request() {
  if (!chain_->head_is_released()) return;
  if (!std::exchange(head_sent_, true)) {
    request_sent_ = !head_->has_body();
    find_upstream();
  }
  if (request_sent_) return;
  // A body that was held goes in pieces, or it would be in memory twice.
  BodyPipeline& body = chain_->request_body();
  while (!body.output().empty() && !upstream_->congested()) {
    const std::string_view piece = body.output().view().substr(0, 8 * Buffer::kReadSize);
    upstream_->send_body(piece);
    body.output().consume(piece.size());
  }
  request_sent_ = body.is_finished() && body.output().empty();
  if (request_sent_) upstream_->send_end(body.trailers());
  if (!request_pause_ && !hold_is_logged_ && chain_->holds_request_bytes())
    request_alarm_.set(kLongHold);
}

void Exchange::note_long_hold() {
  if (!wants_request_body()) return;
  hold_is_logged_ = true;
  const std::string text =
      "the last bytes of an open request body could be the start of a secret, and were held until "
      "more came; scan: off on the rule sends them at once";
  context_.record().add_event(life_cycle_event("body-held", text));
  context_.remark(text);
}

void Exchange::on_request_alarm(bool expired) {
  if (!request_is_open()) return;
  if (expired && !request_pause_) {
    note_long_hold();
    return;
  }
  take_request_step(expired ? chain_->expire_request() : chain_->run_request());
  if (!request_pause_ || response_ended_ || wants_request_body() || awaits_a_person())
    downstream_.resume();
}

bool Exchange::wants_request_body() {
  return !request_received_ && request_is_open() && chain_->wants_request_body() &&
         (upstream_ == nullptr || !upstream_->congested());
}

void Exchange::on_request_body(std::string_view data) {
  chain_->request_body().write(data);
  take_request_step(chain_->run_request());
}

void Exchange::on_request_end(const Fields& trailers) {
  request_received_ = true;
  if (!request_is_open()) return;
  chain_->request_body().end(prepare_request_trailers(trailers));
  take_request_step(chain_->run_request());
}

void Exchange::on_upstream_drained() {
  if (!chain_->request_body().output().empty()) request_alarm_.wake();
  downstream_.resume();
}

void Exchange::on_policy_change() {
  if (awaits_a_person()) request_alarm_.wake();
  judge_again();
}

void Exchange::on_client_gone() {
  if (awaits_a_person()) take_request_step(chain_->expire_request());
}

void Exchange::judge_again() {
  if (!request_is_open()) return;
  if (const auto refusal = context_.judge_again()) refuse(*refusal);
}

UpstreamKey Exchange::upstream_key() const {
  Transport transport = clear_http2_ ? Transport::http2 : Transport::http1;
  if (transport == Transport::http1 && context_.way() == RequestContext::Way::parent &&
      !is_websocket())
    transport = Transport::to_parent;
  const Client& client = context_.client();
  const Destination& to = addressing().destination;
  // gRPC, which asks for trailers, has no other version to fall back on.
  const bool needs_http1 =
      is_websocket() || downstream_.is_logged_in ||
      (client.sandbox->http1_origins.contains(to) && !head_->fields.find("te"));
  if (addressing().secure) transport = needs_http1 ? Transport::tls_http1 : Transport::tls;
  return {client.sandbox.get(),
          client.id,
          client.own_address(),
          to,
          transport,
          downstream_.is_logged_in ? client.connection : 0};
}

void Exchange::find_upstream() {
  invariant(upstream_ == nullptr && context_.record().reason == Reason::allowed,
            "only an allowed request gets an upstream, and one at a time");
  // A connection that has logged in is itself a credential.
  if (CacheFilter* cache = std::exchange(request_->cache, nullptr);
      cache != nullptr && !downstream_.is_logged_in) {
    upstream_ = &proxy_.loop.spawn<CacheUpstream>(*this, *cache);
    return;
  }
  if (PooledConnection* connection = take_pooled_connection()) {
    use(*connection);
    return;
  }
  const auto manner =
      downstream_.multiplexed() ? Connector::Manner::sharing : Connector::Manner::alone;
  upstream_ = &proxy_.loop.spawn<Connector>(*this, manner);
}

void Exchange::go_to_origin() {
  upstream_ = nullptr;
  find_upstream();
}

PooledConnection* Exchange::take_pooled_connection() {
  const UpstreamKey key = upstream_key();
  while (PooledConnection* connection = proxy_.pool.take(key)) {
    // Another rule, with other private networks, may have admitted the request that dialled it.
    if (connection->is_reusable() && !context_.judge_address(connection->address()))
      return connection;
    connection->retire();
  }
  return nullptr;
}

Upstream& Exchange::use(PooledConnection& connection) {
  invariant(chain_->head_is_released(), "no head leaves before the filters release it");
  trace(context_.client().connection,
        {"request sent to", Endpoint{connection.address(), addressing().destination.port}});
  context_.note_address(connection.address());
  request_->was_sent = true;
  upstream_ = &connection.begin(*this);
  return *upstream_;
}

bool Exchange::send_again(std::string_view body, const std::optional<Fields>& trailers) {
  if (++resends_ > kMaxResends) return false;
  upstream_ = nullptr;
  if (const auto refusal = chain_->on_retry(body.size())) {
    refuse(*refusal);
    return true;
  }
  find_upstream();
  upstream_->send_body(body);
  if (trailers) upstream_->send_end(*trailers);
  return true;
}

bool Exchange::may_retry() const {
  const std::string_view method = head_->method;
  return !head_->has_body() && (method == "GET" || method == "HEAD" || method == "OPTIONS");
}

void Exchange::on_response_head(ResponseHead& head) {
  invariant(!response_started_ && !response_head_, "a response has one final head");
  trace(context_.client().connection, {"response head", head.status});
  if (const auto fault = request_->upgrade_fault(head)) {
    stop(*fault);
    return;
  }
  if (request_->lost_its_upgrade) context_.remark(std::string(kUpgradeRemark));
  prepare_response(head);
  // A client would take it for a demand of weir's own.
  if (head.status == 407 && context_.way() == RequestContext::Way::parent) {
    stop(parent_refusal(head.status));
    return;
  }
  filters_response_ = chain_->filters_response(head);
  if (!filters_response_) {
    send_response_head(head);
    return;
  }
  response_head_ = std::make_unique<ResponseHead>(head);
  run_response();
}

void Exchange::send_response_head(const ResponseHead& head) {
  if (head.switches_protocols()) request_received_ = request_sent_ = false;
  if (head.is_interim()) {
    if (interim_responses_ == kMaxInterimResponses) return;
    ++interim_responses_;
  } else {
    response_started_ = true;
    context_.record().status = head.status;
  }
  downstream_.send_head(head);
}

void Exchange::on_response_body(std::string_view data) {
  if (!filters_response_) {
    downstream_.send_body(data);
    return;
  }
  chain_->response_body().write(data);
  run_response();
}

void Exchange::on_response_end(const Fields& trailers) {
  response_received_ = true;
  if (!filters_response_) {
    end_response(trailers);
    return;
  }
  chain_->response_body().end(trailers);
  if (!response_pause_) run_response();
}

void Exchange::end_response(const Fields& trailers) {
  invariant(response_started_ && !response_ended_, "a response ends once, after its head");
  trace(context_.client().connection, {"response ended"});
  response_ended_ = true;
  downstream_.send_end(trailers);
}

void Exchange::run_response() {
  Step step = response_head_ ? chain_->run_response_head(*response_head_) : Continue();
  const bool is_held = continues(step) && request_->holds_response_head;
  if (response_head_ && continues(step) && !is_held)
    send_response_head(*std::exchange(response_head_, nullptr));
  if ((response_started_ || is_held) && continues(step))
    step = chain_->response_body().run(context_);
  if (is_final(step)) {
    stop(step);
    return;
  }
  follow(step, response_pause_, response_alarm_);
  if (!response_started_ && !is_held) return;
  BodyPipeline& body = chain_->response_body();
  if (body.output().empty() && !body.is_finished()) return;
  if (response_head_) send_response_head(*std::exchange(response_head_, nullptr));
  if (!body.output().empty()) downstream_.send_body(body.output().view());
  body.output().clear();
  if (body.is_finished()) end_response(body.trailers());
}

void Exchange::on_response_alarm(bool expired) {
  if (response_ended_ || !response_pause_) return;
  auto refusal = expired ? refusal_after(*response_pause_, context_) : context_.judge_again();
  if (refusal) {
    refuse(*refusal);
  } else if (!downstream_.congested()) {
    run_response();
    if (!response_pause_) on_downstream_drained();
  }
  if (response_ended_) downstream_.resume();
}

void Exchange::on_downstream_drained() {
  if (response_ended_) return;
  if (response_pause_) {
    response_alarm_.wake();
  } else if (upstream_ != nullptr) {
    upstream_->resume();
  }
}

void Exchange::on_upstream_done() {
  upstream_ = nullptr;
  downstream_.resume();
}

void Exchange::on_upstream_fault(const Fault& fault, bool stale) {
  on_upstream_done();
  if (response_received_ || response_ended_) return;
  if (!stale || response_started_ || !may_retry()) {
    stop(fault);
  } else if (const auto refusal = chain_->on_retry(0)) {
    refuse(*refusal);
  } else {
    upstream_ = &proxy_.loop.spawn<Connector>(*this, Connector::Manner::alone);
  }
}

void Exchange::stop(const Step& step) {
  if (const auto* refusal = std::get_if<Refusal>(&step)) {
    refuse(*refusal);
    return;
  }
  if (const auto* answer = std::get_if<JsonAnswer>(&step)) {
    invariant(!head_sent_, "only a request that has not left is answered here");
    reply(LocalReply(*answer));
    return;
  }
  const auto& fault = std::get<Fault>(step);
  if (upstream_ != nullptr) std::exchange(upstream_, nullptr)->abandon();
  context_.note_fault(fault);
  if (!response_ended_) reply(LocalReply(fault, addressing().destination.host.text()));
}

void Exchange::refuse(const Refusal& refusal) {
  if (upstream_ != nullptr) std::exchange(upstream_, nullptr)->abandon();
  context_.note_refusal(refusal);
  if (response_ended_) return;
  LocalReply told(refusal, context_.client().sandbox->name);
  if (request_) told.adapt_to_protocol(*request_);
  reply(std::move(told));
}

void Exchange::reply(LocalReply reply) {
  response_ended_ = true;
  if (std::exchange(response_started_, true)) {
    downstream_.cut();
    return;
  }
  context_.record().status = reply.head.status;
  if (head_ != nullptr) reply.adapt_for_grpc(*head_);
  downstream_.send_head(reply.head);
  if (head_ == nullptr || head_->method != "HEAD") downstream_.send_body(reply.body);
  downstream_.send_end({});
}

}  // namespace weir
