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
  void set_journal(std::string* journal) { journal_ = journal; }
  std::string snapshot() const;
  // False for what is no such line.
  [[nodiscard]] bool replay(std::string_view line);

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
  };
  struct Names {
    StringMap<uint64_t> last_used;
    uint64_t oldest = 0;  // no name was last used before this
  };

  static bool has_room(Names& names, const Budget& budget, uint64_t now);

  StringMap<Uploads> uploads_;
  StringMap<Names> names_;
  std::string* journal_ = nullptr;
};

}  // namespace weir
