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
    if (std::exchange(has_waited_, false) || !cpu.wants_offload()) return false;
    SharedBudgets::Errand errand = plan();
    has_waited_ = errand != nullptr;
    if (has_waited_) cpu.offload(std::move(errand));
    return has_waited_;
  }

  // For what judging the target will ask of the budgets.
  bool begin(CpuAllowance& cpu, const Client& client, const Target& target) {
    return client.accounts().shared() != nullptr &&
           begin(cpu, [&] { return errand_for(client, target); });
  }

 private:
  static SharedBudgets::Errand errand_for(const Client& client, const Target& target);

  bool has_waited_ = false;
};

}  // namespace weir
