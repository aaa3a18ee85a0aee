#pragma once

#include <mutex>
#include <thread>

#include "cli/control/actions.hpp"

namespace weir {

// The console's hold on the gateways. They are asked on a thread of its own, so that an engine that
// hangs stops no page.
class GatewayWatch {
 public:
  struct Sight {
    ControlReply listed{};
    std::string problem{};
  };

  explicit GatewayWatch(std::filesystem::path state);

  Sight latest() const;
  // Blocks. Whatever is thrown becomes the reply's error.
  ControlReply act(const std::function<ControlReply(Gateways&)>& action);

 private:
  Gateways& gateways();
  void look();

  std::filesystem::path state_;
  std::mutex turn_;  // at the gateways
  std::optional<Gateways> gateways_;
  mutable std::mutex mutex_;
  Sight latest_;
  std::jthread thread_;
};

}  // namespace weir
