#pragma once

#include <utility>

#include "base/cpu_allowance.hpp"
#include "clients/sandbox.hpp"

namespace weir {

// Moves a wait for the ledger off a thread that serves others too. Only that client waits.
class LedgerWait {
 public:
  // True if the caller must yield, and then call again. `plan` gives a SharedBudgets::Errand.
  template <class Plan>
  bool begin(CpuAllowance& cpu, Plan plan) {
    // Another request of the client may use up a block before the one that drew it does.
    constexpr uint8_t kMaxWaits = 32;
    SharedBudgets::Errand errand = waits_ < kMaxWaits && cpu.wants_offload() ? plan() : nullptr;
    waits_ = errand ? waits_ + 1 : 0;
    if (errand) cpu.offload(std::move(errand));
    return waits_ > 0;
  }

  // For what judging the target will ask of the budgets.
  bool begin(CpuAllowance& cpu, const Client& client, const Target& target) {
    return client.accounts().shared() != nullptr &&
           begin(cpu, [&] { return errand_for(client, target); });
  }

 private:
  static SharedBudgets::Errand errand_for(const Client& client, const Target& target);

  uint8_t waits_ = 0;
};

}  // namespace weir
