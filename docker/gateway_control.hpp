#pragma once

#include <optional>

#include "clients/control.hpp"
#include "docker/engine/attachment.hpp"
#include "docker/installation.hpp"

namespace weir {

// The way to a gateway's control socket: through the engine's exec, and never over the bridge.
class GatewayControl {
 public:
  // The gateway's container, by name or ID.
  GatewayControl(const Engine& engine, std::string container)
      : engine_(engine), container_(std::move(container)) {}

  // Nothing if the gateway is not running. One exec serves for as long as it lasts.
  std::optional<ControlReply> ask(const ControlRequest& request);

 private:
  ControlReply exchange(const ControlRequest& request);

  const Engine& engine_;
  std::string container_;
  std::optional<Attachment> relay_;
};

// The containers of all state folders' gateways, by name.
std::vector<std::string> running_gateways(const Engine& engine);

inline std::optional<ControlReply> ask_gateway(const Installation& installation,
                                               const ControlRequest& request) {
  return GatewayControl(installation.engine(), installation.gateway_name()).ask(request);
}

}  // namespace weir
