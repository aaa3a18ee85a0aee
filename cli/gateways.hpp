#pragma once

#include "cli/wrap/host_gateway.hpp"
#include "docker/gateway_control.hpp"

namespace weir {

// All gateways of a state folder: the one on the engine, and those of `weir wrap`.
class Gateways {
 public:
  // Throws if there is no engine, unless something is wrapped.
  explicit Gateways(const std::filesystem::path& state);
  Gateways(const Gateways&) = delete;
  Gateways& operator=(const Gateways&) = delete;
  ~Gateways() = default;

  const std::optional<Installation>& installation() const { return installation_; }
  // Nothing if none is running.
  std::optional<ControlReply> list();
  // Of the gateway that has the request's sandbox.
  std::optional<ControlReply> ask(const ControlRequest& request);
  // The same, in the calling user's name. Throws InputError unless it is carried out.
  ControlReply order(ControlRequest request);

  // To the engine's gateway, if it has one. The others read them for themselves.
  void deliver_advisories() const;

 private:
  std::vector<AskGateway> all();

  std::filesystem::path state_;
  std::optional<Engine> engine_;
  std::optional<Installation> installation_;
  std::optional<GatewayControl> on_the_engine_;
};

// Prints what was done, and warns of any caveat.
void print_outcome(const ControlReply& reply);

}  // namespace weir
