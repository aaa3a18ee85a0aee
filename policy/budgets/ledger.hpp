#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <string_view>

#include "base/text.hpp"
#include "policy/budgets/budget.hpp"

namespace weir {

// A budget that applies, and the account that it is counted in.
struct Limit {
  std::string_view account;  // the same before and after a reload
  Budget budget;
  std::string_view rule;
};

// What one sandbox has spent. Times are milliseconds from any fixed moment.
class Ledger {
 public:
  struct Room {
    uint64_t bytes = Budget::kUnlimited;
    const Limit* tightest = nullptr;
  };

  // Under all of them, or under those of one account.
  Room room(std::span<const Limit> limits, uint64_t now, std::string_view account = {});
  // An account that several limits name is charged once.
  void spend(std::span<const Limit> limits, uint64_t bytes, uint64_t now);

  // Counts the name under every limit; or under none, and gives the one that has no room for it.
  const Limit* count_name(std::span<const Limit> limits, std::string_view name, uint64_t now);

  // What counts against the limit now.
  uint64_t spent(const Limit& limit, uint64_t now) const;
  uint64_t names_used(const Limit& limit, uint64_t now) const;

  // Lines from which replay() restores as much, or a little more, as has been spent. `journal`
  // grows with each change, until its owner empties it, and is null if nobody wants it.
  // With `only_periods`, what has been spent of budgets that have no period is left out.
  void set_journal(std::string* journal, bool only_periods = false) {
    journal_ = journal;
    only_periods_ = only_periods;
  }
  std::string snapshot() const;
  // False for what is no such line.
  [[nodiscard]] bool replay(std::string_view line, bool only_periods = false);
  // After a replay with `only_periods`: drops what no period reaches back to.
  void forget_the_old(uint64_t now);

 private:
  struct Slice {
    uint64_t opened;
    uint64_t last;  // its bytes count as if all were sent then
    uint64_t bytes;
  };
  struct Uploads {
    uint64_t ever = 0;
    uint64_t in_slices = 0;
    std::deque<Slice> slices;
    bool has_period = false;
  };
  struct Names {
    StringMap<uint64_t> last_used;
    uint64_t oldest = 0;  // no name was last used before this
    bool has_period = false;
  };

  std::string* journal_for(bool has_period) const {
    return has_period || !only_periods_ ? journal_ : nullptr;
  }
  static void join_slices(Uploads& uploads, uint64_t now);
  static bool has_room(Names& names, const Budget& budget, uint64_t now);

  StringMap<Uploads> uploads_;
  StringMap<Names> names_;
  std::string* journal_ = nullptr;
  bool only_periods_ = false;
};

}  // namespace weir
