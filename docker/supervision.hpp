#pragma once

#include "docker/holder_container.hpp"
#include "docker/launch.hpp"
#include "net/signals.hpp"

namespace weir {

// An agent's container that is ready to start.
struct Supervised {
  const Installation& installation;
  const Launch& wanted;
  Container& agent;
  bool removes_itself;
  HolderContainer* holder = nullptr;  // none when it is offline
  std::string name{};
};

struct AgentEnd {
  int status = 0;      // for weir to exit with
  int exit_code = -1;  // the agent's own, if it has ended
  std::string cause{};
};

// Starts the agent, joins its streams and signals to ours, and waits for its end. It resets
// `setting_up` once signals are the agent's.
AgentEnd supervise(const Supervised& sandbox, const SignalQueue& signals,
                   std::optional<Interruptible>& setting_up);
// Acts on those that the holder has received.
void take_notices(const Supervised& sandbox);

}  // namespace weir
