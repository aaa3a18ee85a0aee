#pragma once

#include "clients/control.hpp"
#include "docker/engine/engine.hpp"

namespace weir {

// Of an inspected container that the calling user puts behind the gateway.
Provenance provenance_of(const Json& container);

}  // namespace weir
