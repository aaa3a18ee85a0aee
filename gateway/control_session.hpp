#pragma once

#include <memory>
#include <optional>

#include "gateway/oversight.hpp"
#include "net/connection.hpp"

namespace weir {

// One connection to the control socket. A lease that it takes ends when it closes, so a lease
// cannot outlive its holder's process, and with it the holder's claim to the address.
class ControlSession final : public Task {
 public:
  ControlSession(EventLoop& loop, Leases& leases, Oversight& oversight, Fd socket);

 private:
  void step() override;
  void on_deadline() override;
  void receive();
  void take_listeners(const Lease& lease);
  void take_requests();
  void handle(std::string_view line);
  ControlReply carry_out(const ControlRequest& request, const Completion& completion);
  void ask_for_lease(const Completion& completion);
  void release(SandboxEnd how, const Completion& completion);
  void send_reply();
  void send_notice(const Notice& notice);
  Completion new_completion();

  Leases& leases_;
  Oversight& oversight_;
  Connection connection_;
  bool has_ended_ = false;
  std::string line_;
  std::vector<Fd> received_;
  std::vector<Listening> listeners_;  // until the lease is granted
  std::optional<Lease> refused_;      // asked for again, in case the cause has gone
  std::shared_ptr<Sandbox> sandbox_;
  std::shared_ptr<Sandbox> released_;  // until its summary has been sent
  std::optional<ControlReply> reply_;  // until the workers have done their part
  std::shared_ptr<ControlSession*> awaited_;
};

}  // namespace weir
