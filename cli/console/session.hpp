#pragma once

#include <future>

#include "cli/console/access.hpp"
#include "cli/console/routes.hpp"
#include "http/http1_head.hpp"
#include "net/connection.hpp"

namespace weir {

// One request to the console.
class ConsoleSession final : public Task {
 public:
  ConsoleSession(EventLoop& loop, const ConsoleAccess& access, const ConsoleRoutes& routes,
                 Fd socket);

 private:
  void step() override;
  void read_request();
  void send(const ConsoleReply& reply);

  const ConsoleAccess& access_;
  const ConsoleRoutes& routes_;
  Connection connection_;
  HeadReader reader_;
  std::future<ConsoleReply> action_;
};

}  // namespace weir
