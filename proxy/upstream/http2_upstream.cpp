#include "proxy/upstream/http2_upstream.hpp"

#include "proxy/exchange.hpp"
#include "proxy/limits.hpp"
#include "proxy/upstream/tls_faults.hpp"

namespace weir {

class Http2Upstream::Stream final : public RationedStream, public Upstream {
 public:
  Stream(Http2Upstream& owner, Exchange& exchange, bool may_be_stale)
      : RationedStream(owner.proxy_.limiter, owner.key_.client),
        owner_(owner),
        exchange_(&exchange),
        may_be_stale_(may_be_stale) {}
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() override {
    if (exchange_ != nullptr) exchange_->on_upstream_done();
  }

  void send_body(std::string_view data) override {
    if (replay_ && replay_->size() + data.size() > kMaxReplaySize) replay_.reset();
    if (replay_) replay_->append(data);
    owner_.send_body(*this, data);
  }
  void send_end(const Fields& sent) override { owner_.send_end(*this, sent); }
  bool congested() const override { return out.size() >= Connection::kCongested; }
  void resume() override {
    if (!in.empty()) owner_.attend_to(*this);
  }
  void abandon() override {
    exchange_ = nullptr;
    owner_.attend_to(*this);
  }

  void on_out_of_memory() override {
    if (exchange_ != nullptr) exchange_->refuse(exchange_->context().out_of_memory());
  }

  // False once there is nothing more to do.
  bool serve() {
    if (exchange_ != nullptr && !defect.failed()) relay_response();
    if (exchange_ == nullptr) return false;
    // An origin may accept a request before it has read it all; one that refuses wants no more.
    if (answered_) return !closed && status_ < 300 && ask_for_more();
    if (defect.failed() || (closed && in.empty())) {
      fail();
      return false;
    }
    return ask_for_more();
  }

 private:
  bool ask_for_more() {
    if (!congested() && !exchange_->request_sent()) exchange_->on_upstream_drained();
    return true;
  }

  bool wants_http1() const {
    return owner_.key_.transport == Transport::tls &&
           (error == kHttp11Required ||
            owner_.codec().defect() == http2_error_name(kHttp11Required));
  }

  void relay_head(Fields block) {
    const bool to_head = exchange_->head().method == "HEAD";
    ResponseHead head;
    read_http2_response(std::move(block), to_head || nothing_follows(), head);
    const bool could_have_body = !to_head && head.status != 204 && head.status != 304;
    if (!head.is_interim()) status_ = head.status;
    // HTTP/1.1 has no other way to say that nothing follows.
    if (status_ != 0 && could_have_body && !head.has_body()) head.content_length = 0;
    replay_.reset();
    may_be_stale_ = false;
    remark_on_client_certificate(owner_.tls(), head.status, exchange_->context());
    exchange_->on_response_head(head);
  }

  void relay_response() {
    for (Fields& block : std::exchange(heads, {})) {
      if (exchange_ != nullptr) relay_head(std::move(block));
    }
    while (exchange_ != nullptr && !in.empty() && exchange_->wants_response_body()) {
      const std::string_view piece = in.view().substr(0, Buffer::kReadSize);
      exchange_->on_response_body(piece);
      owner_.codec().consume(*this, piece.size());
    }
    if (exchange_ != nullptr && input_ended && in.empty() && !std::exchange(answered_, true)) {
      exchange_->on_response_end(trailers);
    }
  }

  Fault fault() const {
    if (wants_http1()) {
      return {"http_protocol_error",
              "it requires HTTP/1.1, which weir now remembers; send the request again"};
    }
    if (!owner_.codec().knows_peer() && lacks_client_certificate(owner_.tls()))
      return client_certificate_fault();
    const std::string_view broken = defect.failed() ? defect.cause : owner_.codec().defect();
    if (!broken.empty()) {
      return {"http_protocol_error", "its response is malformed: " + std::string(broken)};
    }
    return {status_ == 0 ? "connection_terminated" : "http_response_incomplete",
            owner_.ended() ? "it closed the connection before its response ended"
                           : "it reset the stream with " + std::string(http2_error_name(error))};
  }

  void fail() {
    Exchange& exchange = *std::exchange(exchange_, nullptr);
    if (wants_http1())
      exchange.context().client().sandbox->http1_origins.add(owner_.key_.destination);
    if ((was_refused_unprocessed(*this) || wants_http1()) && replay_ &&
        exchange.send_again(*replay_, out_trailers)) {
      return;
    }
    exchange.on_upstream_fault(fault(), may_be_stale_ && owner_.ended());
  }

  Http2Upstream& owner_;
  Exchange* exchange_;
  std::optional<std::string> replay_{std::in_place};  // the body so far, while it is small
  unsigned status_ = 0;
  bool may_be_stale_;
  bool answered_ = false;
};

Http2Upstream::Http2Upstream(ProxyContext& proxy, UpstreamKey key, Dial::Connected connected)
    : Http2Task(proxy.loop, key.group(), std::move(connected.connection), kPooledIdleLimit),
      proxy_(proxy),
      key_(std::move(key)),
      address_(connected.address) {}

Http2Upstream::~Http2Upstream() {
  proxy_.pool.leave_line(key_, *this);
  if (pooled_) proxy_.pool.remove(key_, *this);
}

Upstream& Http2Upstream::begin(Exchange& exchange) {
  auto stream = std::make_unique<Stream>(*this, exchange, std::exchange(used_, true));
  Upstream& side = *stream;
  const Addressing& to = exchange.addressing();
  codec().open(std::move(stream), http2_request_block(exchange.head(), to.secure, to.host_field),
               exchange.head().has_body());
  pooled_ = false;
  join_pool();
  wake();
  return side;
}

void Http2Upstream::retire() {
  pooled_ = false;
  retired_ = true;
  wake();
}

void Http2Upstream::on_policy_change() {
  if (!key_.has_lost_its_rule()) return;
  if (pooled_) proxy_.pool.remove(key_, *this);
  retire();
}

void Http2Upstream::join_pool() {
  if (!pooled_ && !retired_ && is_reusable()) pooled_ = proxy_.pool.add(key_, *this);
}

void Http2Upstream::serve(Http2Stream& stream) {
  if (!static_cast<Stream&>(stream).serve()) codec().remove(stream);
}

// It is in no pool and has no stream by now, so it counts as one.
bool Http2Upstream::may_linger(Connection& connection) {
  const auto permit =
      std::make_shared<const Permit>(proxy_.limiter.acquire(key_.client, Limiter::Kind::stream));
  connection.keep(permit);
  return permit->excess() == 0;
}

void Http2Upstream::after_step() {
  join_pool();
  if (codec().knows_peer() && !std::exchange(left_line_, true)) {
    proxy_.pool.leave_line(key_, *this);
  }
  if (!pooled_ && codec().streams().empty()) end();
}

}  // namespace weir
