#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>

#include "clients/budgets/ledger_store.hpp"
#include "clients/budgets/party.hpp"
#include "policy/budgets/ledger.hpp"

namespace weir {

// One replica's part in budgets that are kept in a ledger. It spends only what it has drawn there
// beforehand, in blocks, so a replica that is killed can waste some of a budget and never exceed
// it. Safe on any thread. A call waits for the ledger if it must, which an errand run beforehand
// avoids.
class SharedBudgets {
 public:
  using Errand = std::function<void()>;
  struct Grant {
    uint64_t bytes;
    const Limit* exceeded;  // null if all was granted
  };

  explicit SharedBudgets(std::shared_ptr<LedgerStore> store) : store_(std::move(store)) {}

  // These four are as Accounts has them.
  Grant spend(const Party& party, std::span<const Limit> limits, uint64_t bytes, Terms terms);
  const Limit* reserve(const Party& party, std::span<const Limit> limits, uint64_t tokens);
  void settle(const Party& party, std::span<const Limit> limits, uint64_t reserved, uint64_t spent);
  const Limit* count_name(const Party& party, std::span<const Limit> limits, std::string_view name);

  // What such a call would have to wait for, to be run on any thread. Empty if there is nothing.
  Errand before_spending(const Party& party, std::span<const Limit> limits, uint64_t bytes,
                         Terms terms);
  Errand before_reserving(const Party& party, std::span<const Limit> limits, uint64_t tokens);
  Errand before_counting(const Party& party, std::span<const Limit> limits, std::string_view name);

  // Hands in debts, and the blocks whose time is over; at a stop, all of them.
  void hand_back(bool everything);
  // Why every budget is closed. Empty while the ledger can be used.
  std::string trouble() const { return store_->trouble(); }

 private:
  using Time = std::chrono::steady_clock::time_point;
  struct Block {
    uint64_t amount;
    uint64_t slice;
    Time until;
    bool is_overdrawn = false;
  };
  // What this replica holds of one account.
  struct Purse {
    LedgerStore::Draw terms;
    std::deque<Block> blocks{};
    std::deque<Block> set_aside{};  // for calls under way
    uint64_t debt = 0;
    StringMap<Time> names{};  // until when each is paid for
    // The ledger's last refusal stands for a moment, so that a flood does not reach it.
    uint64_t room = 0;
    size_t tightest = 0;
    Time short_until{};
    std::vector<std::string> refused_names{};

    uint64_t credit(Time now) const;
    // Gives what is lacking.
    uint64_t take(uint64_t amount, Time now, std::deque<Block>* into = nullptr);
    LedgerStore::Draw hand_in(Time before);
  };
  struct Need {
    enum class Kind : uint8_t { amount, tokens, name };
    Kind kind;
    uint64_t least = 0;
    uint64_t wanted = 0;
    std::string_view name{};
  };
  using Lock = std::unique_lock<std::mutex>;

  Purse& purse_for(const Party& party, std::span<const Limit> limits, const Limit& limit,
                   Need::Kind kind);
  static bool has(const Purse& purse, const Need& need, Time now);
  static bool must_draw(const Purse& purse, const Need& need, Time now);
  static const Limit* tightest_of(const Purse& purse, std::span<const Limit> limits,
                                  std::string_view account);
  std::vector<std::string> short_purses(const Party& party, std::span<const Limit> limits,
                                        const Need& need, Time now);
  Errand errand_for(const Party& party, std::span<const Limit> limits, const Need& need);
  // These three give up the lock while they wait. The first gives the time at which it was done.
  Time provide(Lock& lock, const Party& party, std::span<const Limit> limits, const Need& need);
  void draw(Lock& lock, const std::vector<std::string>& keys, const Need& need);
  std::vector<LedgerStore::Drawn> send(Lock& lock, const std::vector<std::string>& keys,
                                       const std::vector<LedgerStore::Draw>& draws);

  std::shared_ptr<LedgerStore> store_;
  std::mutex mutex_;
  StringMap<Purse> purses_;
  Time next_sweep_;
  uint64_t last_wait_ms_ = 0;
  std::string key_;  // of the purse that was last looked for
};

}  // namespace weir
