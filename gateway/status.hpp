#pragma once

#include "gateway/leases.hpp"

namespace weir {

// What `weir ps`, `weir rules` and the console are told of a sandbox.

// With the budgets that are nearest their end, if there are more.
SandboxStatus status_of(const Leases::Held& held, size_t max_budgets);
RulesInForce rules_in_force(const Leases::Held& held, const FindAdvisories& advisories);

}  // namespace weir
