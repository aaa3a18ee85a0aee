#include "proxy/downstream/http2_session.hpp"

#include "base/trace.hpp"
#include "proxy/exchange.hpp"
#include "proxy/limits.hpp"

namespace weir {

class Http2Session::Stream final : public RationedStream, public Downstream {
 public:
  explicit Stream(Http2Session& owner)
      : RationedStream(owner.proxy_.limiter, owner.client_.id),
        owner_(owner),
        permit_(owner.proxy_.limiter.acquire(owner.client_.id, Limiter::Kind::stream)) {}

  void send_head(const ResponseHead& head) override {
    const Fields block = http2_response_block(head);
    record().destination_bytes += block.bytes();
    if (head.is_interim()) {
      owner_.codec().inform(*this, block);
    } else {
      owner_.codec().respond(*this, block, head.has_body());
    }
    owner_.wake();
  }
  void send_body(std::string_view data) override {
    record().destination_bytes += data.size();
    if (out.empty()) last_read_at_ = owner_.loop().now();
    queued_ += data.size();
    owner_.has_unread_ = true;
    owner_.send_body(*this, data);
  }
  void send_end(const Fields& sent) override {
    record().destination_bytes += sent.bytes();
    owner_.send_end(*this, sent);
  }
  void cut() override {
    is_cut = true;
    owner_.codec().resume(*this);
    owner_.attend_to(*this);
  }
  bool congested() const override { return out.size() >= Connection::kCongested; }
  void resume() override { owner_.attend_to(*this); }
  bool multiplexed() const override { return true; }
  CleanFields* clean_fields() override { return &owner_.clean_fields_; }

  void on_policy_change() {
    if (exchange_) exchange_->on_policy_change();
    owner_.attend_to(*this);
  }

  void on_out_of_memory() override {
    if (exchange_ && !exchange_->done()) exchange_->refuse(exchange_->context().out_of_memory());
  }

  // False if nothing waits for the client.
  bool look_for_stall() {
    const Clock::time_point now = owner_.loop().now();
    const uint64_t read = queued_ - out.size();
    if (std::exchange(read_, read) != read) last_read_at_ = now;
    stalled_ = !out.empty() && now - last_read_at_ >= kStallLimit;
    if (stalled_) {
      if (exchange_) exchange_->context().note_fault(stalled_reader());
      owner_.attend_to(*this);
    }
    return !out.empty();
  }

  // False once there is nothing more to do.
  bool serve() {
    if (!std::exchange(started_, true)) {
      start();
    } else if (exchange_ && defect.failed() && !exchange_->done()) {
      exchange_->refuse(refusal_of(defect));
    }
    if (stalled_ || permit_.excess() > kMaxLingeringRefusals) return false;
    if (closed && (error != 0 || !input_ended || !out_trailers)) return false;
    if (exchange_) relay();
    // The rest of a request that has had its answer is read and dropped. Resetting the stream
    // would make some clients lose that answer.
    if (!exchange_) {
      owner_.codec().consume(*this, in.size());
      head_.reset();
      std::ignore = std::exchange(trailers, {});
    }
    return exchange_ || !closed;
  }

 private:
  OpenRecord& record() { return exchange_->context().record(); }

  void start() {
    trace(owner_.client_.connection, {"stream", static_cast<uint32_t>(id)});
    ConnectionRecord::withdraw(owner_.connection_record_);
    exchange_ = std::make_unique<Exchange>(owner_.proxy_, owner_.client_, *this);
    Parsed parsed = defect.failed() ? defect : Parsed::malformed("the stream has no valid head");
    if (!heads.empty()) {
      record().source_bytes = heads.front().bytes();
      if (!defect.failed()) parsed = read_http2_request(heads.front(), nothing_follows(), *head_);
      heads.clear();
    }
    if (parsed.failed()) {
      exchange_->reject(refusal_of(parsed), owner_.route_);
    } else if (permit_.excess() > 0) {
      Route crowded = owner_.route_;
      crowded.refusal = owner_.proxy_.limiter.too_many(Limiter::Kind::stream);
      crowded.refusal->subject = crowded.destination->host.text();
      exchange_->start(*head_, crowded);
    } else {
      exchange_->start(*head_, owner_.route_);
    }
  }

  void relay() {
    if (exchange_->wants_request_body()) {
      record().source_bytes += in.size();
      if (!in.empty()) exchange_->on_request_body(in.view());
      owner_.codec().consume(*this, in.size());
      if (input_ended) {
        record().source_bytes += trailers.bytes();
        exchange_->on_request_end(trailers);
      }
    }
    if (!congested()) exchange_->on_downstream_drained();
    if (exchange_->done()) exchange_.reset();
  }

  Http2Session& owner_;
  Permit permit_;
  std::optional<RequestHead> head_{std::in_place};
  std::unique_ptr<Exchange> exchange_;
  uint64_t queued_ = 0;
  uint64_t read_ = 0;
  Clock::time_point last_read_at_;
  bool started_ = false;
  bool stalled_ = false;
};

Http2Session::Http2Session(Connection&& connection, Route route,
                           std::unique_ptr<ConnectionRecord> connection_record)
    : Http2Task(connection_record->proxy().loop, connection_record->client().group(),
                std::move(connection), kKeepAliveLimit,
                [this] { return std::make_unique<Stream>(*this); }),
      proxy_(connection_record->proxy()),
      client_(connection_record->client()),
      route_(std::move(route)),
      connection_record_(std::move(connection_record)) {
  trace(client_.connection, {"speaks HTTP/2"});
}

void Http2Session::serve(Http2Stream& stream) {
  if (!static_cast<Stream&>(stream).serve()) codec().remove(stream);
}

void Http2Session::on_policy_change() {
  for (const auto& [id, stream] : codec().streams())
    static_cast<Stream&>(*stream).on_policy_change();
  outdated_ = is_outdated(route_, *client_.sandbox->policy.load());
  wake();
}

// A stream has no deadline of its own, and a client can keep the connection's from passing.
void Http2Session::look_for_stalls() {
  wake_at_next_tick();
  if (loop().now() < next_look_) return;
  next_look_ = loop().now() + std::chrono::seconds(1);
  has_unread_ = false;
  for (const auto& [id, stream] : codec().streams()) {
    if (static_cast<Stream&>(*stream).look_for_stall()) has_unread_ = true;
  }
}

void Http2Session::after_step() {
  if (has_unread_) look_for_stalls();
  // Not before its first request, which a client would not send again.
  if (loop().is_winding_down() && !connection_record_ && !std::exchange(said_last_call_, true))
    codec().take_no_more_streams();
  // After a step, so that its streams have been told why.
  if (outdated_) end();
  if (codec().defect().empty() || std::exchange(defect_recorded_, true)) return;
  ConnectionRecord::withdraw(connection_record_);
  RequestContext context(proxy_, client_, "http");
  context.note_destination(route_.destination->host, route_.destination->port);
  context.note_refusal(
      {Reason::bad_request, {}, "this is not valid HTTP/2: " + std::string(codec().defect())});
}

}  // namespace weir
