#pragma once

#include "docker/agent_config.hpp"
#include "docker/installation.hpp"

namespace weir {

// Runs a second command in a running sandbox, as its user, and gives its exit status. Of the
// options, it takes the name, command, variables, folder and streams.
int exec_in_sandbox(const Installation& installation, const AgentOptions& options);
// Throws InputError unless it is one, and runs.
std::string id_of_sandbox(const Installation& installation, const std::string& name);

}  // namespace weir
