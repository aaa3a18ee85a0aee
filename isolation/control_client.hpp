#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>

#include "clients/control.hpp"
#include "isolation/namespace.hpp"

namespace weir {

// A blocking connection to a gateway's control socket.
class ControlClient {
 public:
  explicit ControlClient(std::string socket_path) : path_(std::move(socket_path)) {}

  // For a lease that takes notices. Each comes as its line, within one of the calls below.
  void take_notices(std::function<void(const std::string&)> sink) { on_notice_ = std::move(sink); }
  // After so long without a reply, the gateway counts as not there.
  void set_patience(std::chrono::milliseconds limit) {
    patience_ms_ = static_cast<int>(limit.count());
  }

  // Readable once a notice has come, or the gateway has ended. -1 with no connection.
  int fd() const { return socket_.get(); }
  // When it is readable.
  void receive();

  // The reply's line. Nothing if the gateway is not there.
  std::optional<std::string> try_to_ask(const std::string& request,
                                        const std::vector<int>& descriptors = {});
  std::optional<std::string> try_to_lease(Lease lease, const IsolatedNamespace& isolated);

 private:
  void drop();
  void pass_on_notices();

  std::string path_;
  Fd socket_;
  std::string unread_;
  std::function<void(const std::string&)> on_notice_;
  int patience_ms_ = -1;
};

}  // namespace weir
