#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "policy/budgets/budget.hpp"

namespace weir {

// Where several gateways keep their budgets. Safe on any thread.
class LedgerStore {
 public:
  // What was drawn and not used. The slice says when it was drawn.
  struct Refund {
    uint64_t slice;
    uint64_t amount;
  };
  // One atomic change to one account: first the refunds and the debt, and then the draw.
  struct Draw {
    std::string account;
    std::vector<Budget> budgets;
    bool is_a_pods = false;  // and so need not be kept for ever
    // What is granted may be used for this long, and counts as if all were used at the end.
    uint64_t lease_ms = 0;
    std::vector<Refund> refunds{};
    uint64_t debt = 0;    // charged even past the budgets
    uint64_t least = 0;   // with less room than this, nothing is granted
    uint64_t wanted = 0;  // a block beyond it is added where there is room
    bool may_overdraw = false;
    std::string name{};  // to be counted, in place of an amount
  };
  struct Drawn {
    uint64_t granted = 0;
    uint64_t room = 0;  // left after it
    uint64_t slice = 0;
    size_t tightest = 0;  // among the budgets
    bool is_overdrawn = false;
  };

  LedgerStore() = default;
  LedgerStore(const LedgerStore&) = delete;
  LedgerStore& operator=(const LedgerStore&) = delete;
  virtual ~LedgerStore() = default;

  // Waits for the answers, for a bounded time. With none, any of the changes may have been made.
  virtual std::optional<std::vector<Drawn>> draw(std::span<const Draw> draws) = 0;
  // Neither waits.
  virtual bool is_usable() const = 0;
  virtual std::string trouble() const = 0;
};

}  // namespace weir
