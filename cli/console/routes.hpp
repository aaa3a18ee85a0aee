#pragma once

#include <string>

#include "cli/console/gateway_watch.hpp"
#include "cli/console/log_window.hpp"

namespace weir {

struct ConsoleReply {
  unsigned status = 200;
  std::string_view type = "text/plain; charset=utf-8";
  std::string body{};
};

// What the console answers to a request that it has admitted. The target follows the token.
class ConsoleRoutes {
 public:
  // With no gateways, it is read-only.
  ConsoleRoutes(const LogWindow& log, GatewayWatch* gateways) : log_(log), gateways_(gateways) {}

  ConsoleReply get(std::string_view target) const;
  // Blocks while the gateways carry it out.
  ConsoleReply post(std::string_view target) const;

 private:
  View state() const;

  const LogWindow& log_;
  GatewayWatch* gateways_;
};

}  // namespace weir
