#pragma once

#include "isolation/bridge_plan.hpp"

namespace weir {

// The life of a holder. It isolates its namespace, reads a lease request from standard input, takes
// the lease, and prints the gateway's reply. It takes the lease again from a restarted gateway.
// It prints each notice. When its input closes or brings a release, it releases the lease and
// prints that reply too.
void hold_sandbox(const BridgePlan& plan, const Account& account);

// Passes each request from standard input to the gateway, and prints the reply.
void relay_control_requests();

}  // namespace weir
