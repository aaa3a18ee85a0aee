#include "clients/limiter.hpp"

#include <algorithm>
#include <string>

#include "base/memory.hpp"
#include "policy/budgets/budget.hpp"

namespace weir {
namespace {

Refusal past_the_share(const std::string& cause) {
  return {.reason = Reason::over_limit, .subject = {}, .cause = cause, .status = 429};
}

}  // namespace

Permit::Permit(std::atomic<uint32_t>& count, uint32_t limit, uint32_t amount)
    : count_(&count),
      amount_(amount),
      place_(count.fetch_add(amount, std::memory_order_relaxed) + amount),
      excess_(limit != 0 && place_ > limit ? place_ - limit : 0) {}

Permit& Permit::operator=(Permit&& other) noexcept {
  std::swap(count_, other.count_);
  std::swap(amount_, other.amount_);
  std::swap(place_, other.place_);
  std::swap(excess_, other.excess_);
  return *this;
}

uint32_t Limiter::limit_of(Kind kind) const {
  switch (kind) {
    case Kind::connection: return limits_.connections;
    case Kind::stream: return limits_.streams;
    case Kind::waiting_query: return kMaxWaitingQueries;
    case Kind::lookup: return kMaxLookups;
    case Kind::upstream: return limits_.upstreams;
    // Fewer where descriptors are scarce.
    case Kind::pipe:
      return limits_.upstreams == 0 ? kMaxPipes : std::clamp(limits_.upstreams / 32, 1U, kMaxPipes);
    case Kind::cached_file: return (limits_.upstreams + 7) / 8;
    case Kind::window_kib: break;
  }
  // A quarter, since a buffer can take twice what it holds.
  return static_cast<uint32_t>(std::min<uint64_t>(limits_.memory / 4 / 1024, INT32_MAX));
}

Permit Limiter::acquire(ClientId client, Kind kind, uint32_t amount) {
  return {slots_[index_of(client)].counts[static_cast<size_t>(kind)], limit_of(kind), amount};
}

bool Limiter::is_short_of_memory(ClientId client) const {
  return limits_.memory != 0 && memory_of(client) > limits_.memory_to_admit();
}

bool Limiter::is_out_of_memory(ClientId client) const {
  return limits_.memory != 0 && memory_of(client) > limits_.memory_to_go_on();
}

bool Limiter::admits_query(ClientId client, std::chrono::steady_clock::time_point now) {
  using std::chrono::nanoseconds;
  if (limits_.dns_rate == 0) return true;
  const int64_t time = nanoseconds(now.time_since_epoch()).count();
  const int64_t cost = std::nano::den / limits_.dns_rate;
  std::atomic<int64_t>& paid_until = slots_[index_of(client)].queries_paid_until;
  int64_t before = paid_until.load(std::memory_order_relaxed);
  int64_t after = 0;
  do {
    after = std::max(before, time - nanoseconds(kDnsBurst).count()) + cost;
    if (after > time) return false;
  } while (!paid_until.compare_exchange_weak(before, after, std::memory_order_relaxed));
  return true;
}

uint64_t Limiter::connections() const {
  uint64_t all = 0;
  for (const Slot& slot : slots_)
    all += slot.counts[static_cast<size_t>(Kind::connection)].load(std::memory_order_relaxed);
  return all;
}

Refusal Limiter::too_many(Kind kind) const {
  constexpr std::array kWhat = {
      " connections open, which is its --max-connections or a third of the descriptors",
      " HTTP/2 streams open, which is its --max-streams",
      " queries waiting for the upstream resolver", " look-ups under way",
      " connections to origins open, which follows from its --max-connections"};
  return past_the_share("the sandbox has " + std::to_string(limit_of(kind)) +
                        kWhat.at(static_cast<size_t>(kind)));
}

Refusal Limiter::too_fast() const {
  return past_the_share("the sandbox makes over " + std::to_string(limits_.dns_rate) +
                        " queries a second, which is its --dns-rate");
}

Refusal Limiter::out_of_memory() const {
  return past_the_share("the sandbox has used most of its " + Budget{limits_.memory}.size_text() +
                        " of the gateway's memory, which is its --max-memory");
}

}  // namespace weir
