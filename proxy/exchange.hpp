#pragma once

#include <memory>
#include <optional>

#include "net/alarm.hpp"
#include "proxy/addressing.hpp"
#include "proxy/context.hpp"
#include "proxy/filters/chain.hpp"
#include "proxy/local_reply.hpp"
#include "proxy/sides.hpp"

namespace weir {

// One request and its response, between a downstream and an upstream. It is only transport: the
// pool, retries and back-pressure. Every judgement is its FilterChain's. The downstream owns the
// exchange, and destroys it once it is done.
class Exchange {
 public:
  Exchange(ProxyContext& proxy, const Client& client, Downstream& downstream);
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange();

  // From the downstream. The head must outlive the exchange.
  // So must the reader, which only a request of weir's own has.
  void start(RequestHead& head, const Route& route, Filter* reader = nullptr);
  // In place of start(), for a request that could not be read.
  void reject(const Refusal& refusal, const Route& route);
  bool wants_request_body();
  void on_request_body(std::string_view data);
  void on_request_end(const Fields& trailers);
  void on_downstream_drained();
  void on_policy_change();
  // Its input has ended. A request that was given up must not be sent on a later approval.
  void on_client_gone();

  // From the upstream. It leaves with on_upstream_done, on_upstream_fault, send_again or
  // go_to_origin, and may be abandoned inside any of the three that bring the response.
  bool wants_response_body() const { return !downstream_.congested() && !response_pause_; }
  void on_response_head(ResponseHead& head);
  void on_response_body(std::string_view data);
  void on_response_end(const Fields& trailers);
  void on_upstream_drained();
  void on_upstream_done();
  // `stale`: a pooled connection closed before it gave a byte of the response.
  void on_upstream_fault(const Fault& fault, bool stale = false);
  // For a request that the origin says it did not process. False if that has happened too often.
  bool send_again(std::string_view body, const std::optional<Fields>& trailers);

  // The cache has nothing for it.
  void go_to_origin();

  // Null if the pool has no connection that this request may use.
  PooledConnection* take_pooled_connection();
  Upstream& use(PooledConnection& connection);
  void refuse(const Refusal& refusal);

  // All of it has come from the downstream; all of it has been given to the upstream.
  bool request_received() const { return request_received_; }
  bool request_sent() const { return request_sent_; }
  bool is_websocket() const { return request_->facts.websocket; }
  bool done() const { return response_ended_ && upstream_ == nullptr; }
  ProxyContext& proxy() const { return proxy_; }
  RequestContext& context() { return context_; }
  const RequestHead& head() const { return *head_; }
  const Addressing& addressing() const { return request_->addressing; }
  UpstreamKey upstream_key() const;

 private:
  bool request_is_open() const { return head_sent_ ? upstream_ != nullptr : !response_ended_; }
  bool awaits_a_person() const { return chain_ && chain_->awaits_a_person() && !response_ended_; }
  void judge_again();
  void take_request_step(const Step& step);
  void forward_request();
  void note_long_hold();
  void on_request_alarm(bool expired);
  void find_upstream();
  bool may_retry() const;

  void run_response();
  void on_response_alarm(bool expired);
  void send_response_head(const ResponseHead& head);
  void end_response(const Fields& trailers);

  // For a step that ends the exchange.
  void stop(const Step& step);
  void reply(LocalReply reply);

  ProxyContext& proxy_;
  Downstream& downstream_;
  Upstream* upstream_ = nullptr;
  RequestHead* head_ = nullptr;
  RequestContext context_;
  std::optional<ProxiedRequest> request_;
  std::optional<FilterChain> chain_;
  Alarm request_alarm_;
  Alarm response_alarm_;
  std::unique_ptr<ResponseHead> response_head_;  // while the filters have it
  std::optional<Pause> request_pause_;
  std::optional<Pause> response_pause_;
  uint8_t resends_ = 0;
  uint8_t interim_responses_ = 0;
  bool clear_http2_ = false;
  bool hold_is_logged_ = false;
  bool request_received_ = false;
  bool head_sent_ = false;
  bool request_sent_ = false;
  bool filters_response_ = false;
  bool response_received_ = false;
  bool response_started_ = false;
  bool response_ended_ = false;
};

}  // namespace weir
