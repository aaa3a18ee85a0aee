#pragma once

#include "cli/gateway_flags.hpp"
#include "isolation/control_client.hpp"

namespace weir {

// The gateway of `weir wrap`: a background process, shared by all that write to one log. It ends
// with the last of them. It is not restarted, so it keeps no secret in a file.
class HostGateway {
 public:
  // Starts it unless it runs. Throws LogInUse if something else writes that log. Make it while
  // there is one thread.
  HostGateway(const StateFlag& state, const GatewayFlags& flags, const std::filesystem::path& log);

  // Short, however long the state folder's path is.
  std::string path_of(const std::string& name) const;
  ControlClient connect() const;

 private:
  void start(const StateFlag& state, const GatewayFlags& flags, const std::string& log) const;

  Fd folder_;
  Fd presence_;  // the gateway ends once it can lock this
};

// Each gives nothing once its gateway has ended.
using AskGateway = std::function<std::optional<ControlReply>(const ControlRequest&)>;
std::vector<AskGateway> running_host_gateways(const std::filesystem::path& state);
// Of every state folder, as far as the caller may look into processes.
std::vector<AskGateway> all_host_gateways();

}  // namespace weir
