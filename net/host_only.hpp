#pragma once

#include "base/address.hpp"
#include "base/fd.hpp"

namespace weir {

// A listener on loopback that no weir dials for a sandbox, whatever its rules say and whichever
// user runs it. The mark is an abstract socket, which lasts as long as its descriptor and belongs
// to the same network namespace as the listener.

// Throws if the mark is taken.
Fd mark_as_host_only(const Endpoint& listener);
// Also true if that cannot be found out. It then leaves in errno why the dial fails.
bool is_host_only(const Endpoint& endpoint);

}  // namespace weir
