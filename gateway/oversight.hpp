#pragma once

#include "gateway/leases.hpp"

namespace weir {

// A person's hold on running sandboxes: answers to their questions, and quarantine. It lives on
// the control thread. What takes a request throws InputError for one that cannot be carried out.
class Oversight {
 public:
  Oversight(Gateway& gateway, Leases& leases) : gateway_(gateway), leases_(leases) {}

  // Acts on what a worker has found, and tells the sandbox's holder.
  void take_news(const Sandbox& sandbox);
  ControlReply rules(const ControlRequest& request);
  ControlReply approve(const ControlRequest& request, const Completion& completion);
  ControlReply reject(const ControlRequest& request, const Completion& completion);
  ControlReply quarantine(const ControlRequest& request, const Completion& completion);
  ControlReply lift_quarantine(const ControlRequest& request, const Completion& completion);

 private:
  // Gives what is amiss, if anything.
  std::string cut_off(const Leases::Held& held, const std::string& user,
                      const Completion& completion);
  void answer(const Leases::Held& held, const PendingQuestion& question, Questions::Answer answer,
              Record event, const Completion& completion);

  Gateway& gateway_;
  Leases& leases_;
};

}  // namespace weir
