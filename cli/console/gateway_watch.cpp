#include "cli/console/gateway_watch.hpp"

#include "base/repetition.hpp"

namespace weir {

GatewayWatch::GatewayWatch(std::filesystem::path state)
    : state_(std::move(state)),
      thread_(repeat_every(std::chrono::milliseconds(500), [this](const std::stop_token&) {
        const std::lock_guard turn(turn_);
        look();
      })) {}

// An engine may have come since the last time.
Gateways& GatewayWatch::gateways() {
  return gateways_ && gateways_->installation() ? *gateways_ : gateways_.emplace(state_);
}

void GatewayWatch::look() {
  Sight sight;
  try {
    const auto listed = survey(gateways());
    sight = {listed.value_or(ControlReply()), listed ? "" : "no gateway is running"};
  } catch (const std::exception& error) {
    sight.problem = error.what();
  }
  const std::lock_guard lock(mutex_);
  latest_ = std::move(sight);
}

GatewayWatch::Sight GatewayWatch::latest() const {
  const std::lock_guard lock(mutex_);
  return latest_;
}

ControlReply GatewayWatch::act(const std::function<ControlReply(Gateways&)>& action) {
  const std::lock_guard turn(turn_);
  ControlReply reply;
  try {
    reply = action(gateways());
  } catch (const std::exception& error) {
    reply.error = error.what();
  }
  look();
  return reply;
}

}  // namespace weir
