#pragma once

#include "net/connection.hpp"

namespace weir {

// Passes bytes between two sockets, unread and unrecorded. It is for weir's own plumbing, and never
// the only thing between a sandbox and the outside.
class Relay final : public Task {
 public:
  Relay(EventLoop& loop, Fd one, Fd other);
  Relay(EventLoop& loop, Connection&& one, Connection&& other);

 private:
  void step() override;

  Connection one_;
  Connection other_;
};

}  // namespace weir
