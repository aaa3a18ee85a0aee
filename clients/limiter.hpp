#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <utility>
#include <vector>

#include "base/client_id.hpp"
#include "policy/refusal.hpp"

namespace weir {

// How much of a gateway one sandbox may take. 0 is no limit.
struct ShareLimits {
  static constexpr uint64_t kDefaultMemory = uint64_t{256} << 20;

  uint32_t connections = 0;
  uint32_t streams = 0;
  uint32_t dns_rate = 0;  // queries a second
  uint64_t memory = 0;    // in bytes
  uint32_t upstreams = 0;

  // Past this, nothing new is let in.
  int64_t memory_to_admit() const { return static_cast<int64_t>(memory / 4 * 3); }
  // Past this, whatever takes more is ended. The rest is room for the step that finds it out.
  int64_t memory_to_go_on() const { return static_cast<int64_t>(memory / 8 * 7); }
};

inline constexpr ShareLimits kSandboxShare{2048, 1024, 1000, ShareLimits::kDefaultMemory};
// Behind one address of `serve` there may be a whole machine.
inline constexpr ShareLimits kServeShare{16384, 4096, 10000, ShareLimits::kDefaultMemory};

// Some of a counted thing, given back when this is destroyed.
class Permit {
 public:
  Permit() = default;
  Permit(std::atomic<uint32_t>& count, uint32_t limit, uint32_t amount);
  Permit(Permit&& other) noexcept { *this = std::move(other); }
  Permit& operator=(Permit&& other) noexcept;
  ~Permit() {
    if (count_ != nullptr) count_->fetch_sub(amount_, std::memory_order_relaxed);
  }

  // How far past the limit it was when it was made; 0 if it was within.
  uint32_t excess() const { return excess_; }
  // How many were out when it was made, with itself.
  uint32_t place() const { return place_; }

 private:
  std::atomic<uint32_t>* count_ = nullptr;
  uint32_t amount_ = 0;
  uint32_t place_ = 0;
  uint32_t excess_ = 0;
};

// Each client's concurrency limits, DNS rate limit and memory share. Safe on any thread, without a
// lock. CPU time is shared out by the event loop.
class Limiter {
 public:
  enum class Kind : uint8_t {
    connection,
    stream,
    waiting_query,
    lookup,
    upstream,
    pipe,
    cached_file,
    window_kib,  // promised to HTTP/2 peers, beyond the first window of each stream
  };
  static constexpr uint32_t kMaxWaitingQueries = 256;
  // Upstream, for queries and requests together. They go on when whoever asked has left.
  static constexpr uint32_t kMaxLookups = 1024;
  static constexpr uint32_t kMaxPipes = 16;
  // Of its connections, and of those to origins, so many may grow their buffers in the kernel.
  static constexpr uint32_t kMaxAutotunedSockets = 64;
  // So much of the DNS rate may be saved up and spent at once.
  static constexpr auto kDnsBurst = std::chrono::seconds(30);

  explicit Limiter(ShareLimits limits) : limits_(limits), slots_(kClientIds) {}

  const ShareLimits& limits() const { return limits_; }
  Permit acquire(ClientId client, Kind kind, uint32_t amount = 1);
  bool admits_query(ClientId client, std::chrono::steady_clock::time_point now);
  bool is_short_of_memory(ClientId client) const;
  bool is_out_of_memory(ClientId client) const;
  // For an ID that has passed to another sandbox.
  void forget(ClientId client) { slots_[index_of(client)].queries_paid_until = INT64_MIN; }
  // Of all sandboxes together. It looks at every slot.
  uint64_t connections() const;

  // For the kinds up to `upstream`. Without the others a request is only slower.
  Refusal too_many(Kind kind) const;
  Refusal too_fast() const;
  Refusal out_of_memory() const;

 private:
  struct Slot {
    std::array<std::atomic<uint32_t>, static_cast<size_t>(Kind::window_kib) + 1> counts{};
    std::atomic<int64_t> queries_paid_until{INT64_MIN};  // in nanoseconds
  };

  uint32_t limit_of(Kind kind) const;

  ShareLimits limits_;
  std::vector<Slot> slots_;
};

}  // namespace weir
