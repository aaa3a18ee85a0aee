#pragma once

#include <functional>
#include <stop_token>

#include "clients/control.hpp"
#include "docker/furnishing.hpp"
#include "docker/host_links.hpp"

namespace weir {

// Work on the host for a sandbox that has this ID. It is done once before the agent starts, and
// then five times a second on another thread.
using Upkeep = std::function<void(const std::string& id, const std::stop_token& stop)>;

struct Launch {
  AgentOptions agent;
  PolicySource policy{};
  HostLinks links{};
  Furniture furniture{};
  Upkeep upkeep{};
  // With the sandbox's name. It must not take long.
  std::function<void(const std::string& name, const Notice&)> on_notice{};
  bool quarantines_on_alert = false;  // by its own policy
  bool inspects_all_tls = false;
};

struct LaunchResult {
  int status = 0;
  RefusalSummary refusals{};
  std::string tokens{};  // of a log-in that it made
};

// Runs an agent in a sandbox, starting the gateway if need be, and removes the sandbox afterwards.
// With `detach`, the caller's process prints the ID and exits, and a child carries on. A signal
// that comes before the agent is started throws Interrupted.
LaunchResult launch(const Installation& installation, Launch wanted);

}  // namespace weir
