#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "clients/control.hpp"
#include "gateway/control_options.hpp"
#include "gateway/gateway.hpp"
#include "gateway/policy_pool.hpp"

namespace weir {

// Which sandbox holds which address, and under what rules. It lives on the control thread.
class Leases {
 public:
  using Notify = std::function<void(const Notice&)>;
  struct Held {
    std::shared_ptr<Sandbox> sandbox;
    IpAddress address;
    std::string image;
    std::string user;
    Clock::time_point since;
    PolicyPool::Source source;
    Notify notify = [](const Notice&) {};  // tells its holder
  };

  Leases(Gateway& gateway, ControlOptions options)
      : gateway_(gateway), options_(std::move(options)), folder_(options_.socket.parent_path()) {}

  // Ends any earlier lease of the address first. Throws for a policy that does not load, or saved
  // state that is damaged; the cause is then logged, and listed until it is forgotten. It takes
  // the listeners only if it succeeds.
  std::shared_ptr<Sandbox> grant(const Lease& lease, std::vector<Listening>& listeners,
                                 Notify notify, const Completion& completion);
  // For a sandbox that is on no bridge.
  IpAddress free_address();
  // False once it is forgotten, or its address has passed to another sandbox.
  bool is_refused(const Lease& lease) const;
  RefusalSummary summary_without_lease(const Lease& lease) const;
  void forget_refusal(const Lease& lease);
  // Does nothing if the address has passed to another sandbox.
  void end(const Sandbox& sandbox, SandboxEnd how, const Completion& completion);
  void note_lost_isolation(const Sandbox& sandbox, const std::string& cause) {
    gateway_.note(life_cycle_event("seal-lost", cause), &sandbox);
  }
  // By name or ID. Throws InputError unless that means just one.
  Held& find(const std::string& name);
  std::map<IpAddress, Held>& all() { return held_; }
  std::shared_ptr<const Policy> load(const PolicySource& source) const;
  void save_quarantine(const Sandbox& sandbox, bool holds) const;
  ControlReply list() const;
  ControlReply describe(const ControlRequest& request);
  // If one of these throws, the rules are as they were.
  ControlReply reload(const ControlRequest& request, const Completion& completion);
  ControlReply allow(const ControlRequest& request, const Completion& completion);
  ControlReply revoke(const ControlRequest& request, const Completion& completion);
  ControlReply set_secret(const ControlRequest& request, const Completion& completion);
  // Posts to a log-in's token endpoint, by the ways that the sandbox's own requests take.
  void redeem(const ControlRequest& request, SideRequest::Done done);
  // For the log, and for the grants after them. Each has stopped counting by itself.
  void end_expired_grants();

 private:
  PolicySchedule::Term term_of(const PolicySource& source, bool must_load) const;
  PolicySchedule::Terms schedule(PolicySource source, bool must_load = true) const;
  Held resume(const Lease& lease) const;
  void enforce(Held& held, PolicySource source, Record event, const Completion& completion);

  Gateway& gateway_;
  mutable PolicyPool pool_{gateway_.options().ceiling};
  ControlOptions options_;
  uint64_t addresses_tried_ = 0;
  std::filesystem::path folder_;
  std::map<IpAddress, Held> held_;
  // Stands for weir in its own requests. Connections to origins point to it after those end.
  std::map<std::string, std::shared_ptr<Sandbox>> redeemers_;
  std::map<IpAddress, SandboxStatus> refused_;
};

}  // namespace weir
