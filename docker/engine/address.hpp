#pragma once

#include <set>
#include <string>

namespace weir {

// The socket of the engine that the docker command would use: DOCKER_HOST, else the current
// context, else the default. Throws for an engine that is not on this machine.
std::string engine_socket_path();
// That one, and every other on this machine that the caller may use.
std::set<std::string> all_engine_sockets();

}  // namespace weir
