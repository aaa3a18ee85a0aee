#include "proxy/upstream/cache_upstream.hpp"

#include "proxy/exchange.hpp"

namespace weir {
namespace {

// A fill goes only as fast as its sandbox reads. pip gives up after 15 seconds of silence.
constexpr auto kMaxWaitForFill = std::chrono::seconds(10);
constexpr auto kMaxStallOfFill = std::chrono::seconds(2);

}  // namespace

CacheUpstream::CacheUpstream(Exchange& exchange, CacheFilter& cache)
    : Task(exchange.proxy().loop, exchange.context().client().group()),
      exchange_(&exchange),
      cache_(cache),
      began_(loop().now()),
      last_progress_(began_) {}

CacheUpstream::~CacheUpstream() {
  if (exchange_ != nullptr) exchange_->on_upstream_done();
}

void CacheUpstream::abandon() {
  exchange_ = nullptr;
  finish();
}

Exchange& CacheUpstream::leave() {
  finish();
  return *std::exchange(exchange_, nullptr);
}

void CacheUpstream::step() {
  if (!file_) look_up();
  if (!finished() && file_) send_file();
}

void CacheUpstream::look_up() {
  // Before the file, so that a fill which ends between the two is not missed.
  if (!awaited_) awaited_ = cache_.other_fill();
  const bool waits = awaited_ && is_worth_waiting();
  file_ = cache_.open(exchange_->context());
  if (file_) {
    send_head();
  } else if (waits) {
    wake_at_next_tick();
  } else {
    cache_.try_to_fill();
    leave().go_to_origin();
  }
}

bool CacheUpstream::is_worth_waiting() {
  const Clock::time_point now = loop().now();
  if (const uint64_t bytes = awaited_->bytes; std::exchange(awaited_bytes_, bytes) != bytes)
    last_progress_ = now;
  return !awaited_->is_over && now - began_ < kMaxWaitForFill &&
         now - last_progress_ < kMaxStallOfFill;
}

void CacheUpstream::send_head() {
  const PackageCache::Label& label = file_->label;
  ResponseHead head;
  head.status = 200;
  head.phrase = "OK";
  head.framing = Framing::sized;
  head.content_length = label.size;
  if (!label.content_type.empty()) head.fields.add("Content-Type", label.content_type);
  if (!label.last_modified.empty()) head.fields.add("Last-Modified", label.last_modified);
  if (!label.etag.empty()) head.fields.add("ETag", label.etag);
  exchange_->context().record().cache = "hit";
  exchange_->on_response_head(head);
}

void CacheUpstream::send_file() {
  Buffer room;
  while (sent_ < file_->label.size) {
    if (!exchange_->wants_response_body()) return;
    const size_t wanted = std::min<uint64_t>(file_->label.size - sent_, Buffer::kReadSize);
    const std::span<char> piece = room.prepare(wanted).first(wanted);
    const size_t count = file_->read(sent_, piece);
    if (count == 0) {
      leave().on_upstream_fault({"proxy_internal_error", "the cached file cannot be read"});
      return;
    }
    sent_ += count;
    exchange_->on_response_body({piece.data(), count});
    if (finished()) return;
    if (loop().should_yield()) {
      wake();
      return;
    }
  }
  exchange_->on_response_end({});
  if (!finished()) leave().on_upstream_done();
}

}  // namespace weir
