#pragma once

#include <string>
#include <vector>

#include "clients/control.hpp"
#include "docker/installation.hpp"

namespace weir {

// The engine's half of a quarantine. A mark in the state folder keeps every part of weir from
// removing the container, whatever becomes of its launcher and its gateway.

bool is_kept_in_quarantine(const Installation& installation, const std::string& id);
// Marks the sandbox, and pauses it and whatever shares its network. Throws if it cannot pause one.
void freeze(const Installation& installation, const std::string& id);
void thaw(const Installation& installation, const std::string& id);
// Carries out what the gateway says of that sandbox, and warns if it cannot.
void follow_notice(const Installation& installation, const std::string& id, const Notice& notice);
// Those that are marked, and still there.
std::vector<SandboxStatus> kept_in_quarantine(const Installation& installation);

}  // namespace weir
