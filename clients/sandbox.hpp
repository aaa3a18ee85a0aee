#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "audit/record.hpp"
#include "clients/budgets/accounts.hpp"
#include "clients/http1_origins.hpp"
#include "clients/limiter.hpp"
#include "clients/login_tokens.hpp"
#include "clients/packages/known_digests.hpp"
#include "clients/packages/release_dates.hpp"
#include "clients/policy_schedule.hpp"
#include "clients/quarantine.hpp"
#include "clients/questions.hpp"
#include "clients/refusal_tally.hpp"
#include "clients/synthetic_addresses.hpp"
#include "clients/tls_tickets.hpp"
#include "policy/policy.hpp"

namespace weir {

// Only in a sandbox that 0.1.0 started: an address that its packets carry over the bridge in place
// of one of the host's own.
struct StandIn {
  IpAddress on_bridge;
  IpAddress real;
};

// A client of `serve --clients`, or one pod of such a client. It is one sandbox wherever it calls
// from.
struct Member {
  Workload workload;
  std::string party;
  ClientId share;
};

// What the gateway knows of one sandbox. All threads share it.
struct Sandbox {
  std::string name;
  std::string id;
  PolicySchedule policy;
  std::string fingerprint_key;
  std::optional<Member> member;
  std::shared_ptr<Accounts> accounts = std::make_shared<Accounts>();
  std::string relay_folder;  // where its relay to the host listens; empty under `serve`
  std::unique_ptr<SyntheticAddresses> synthetic;  // null where DNS answers are real
  std::vector<StandIn> stand_ins;
  bool trusts_gateway = false;  // the launcher has given it weir's CA
  RefusalTally refusals;
  Questions questions;
  Quarantine quarantine;
  Http1Origins http1_origins;
  TlsTickets tls_tickets;
  KnownDates release_dates;
  KnownDigests digests;
  // Only for the sandbox of `weir agent login`. It sets `login`, and puts the access token in
  // force.
  std::function<void(Sandbox&, const LoginTokens&)> keep_login;
  std::atomic<std::shared_ptr<const LoginTokens>> login;

  Sender sender() const { return {name, id, member ? &member->workload : nullptr}; }

  // Where a captured connection was meant to go.
  Destination destination_of(const Endpoint& dialled) const {
    if (synthetic) {
      if (auto host = synthetic->name_at(dialled.address)) return {std::move(*host), dialled.port};
    }
    for (const StandIn& stand_in : stand_ins) {
      if (stand_in.on_bridge == dialled.address) return {Host(stand_in.real), dialled.port};
    }
    return {Host(dialled.address), dialled.port};
  }
};

// Who is asking.
struct Client {
  std::shared_ptr<Sandbox> sandbox;
  Endpoint source;
  ClientId id = ClientId::none;
  uint64_t connection = 0;                 // its number; 0 over UDP
  std::shared_ptr<const Permit> permit{};  // of its connection, if it has one
  // A sidecar has captured it, and has given the pod synthetic addresses and weir's CA.
  bool has_sidecar = false;

  TaskGroup group() const { return {sandbox.get(), id}; }
  // What sets it apart from others that have the same Sandbox.
  IpAddress own_address() const { return sandbox->member ? IpAddress() : source.address; }
  Party party() const {
    return {source.address, sandbox->member ? sandbox->member->party : std::string_view()};
  }
  Accounts& accounts() const { return *sandbox->accounts; }
  bool trusts_gateway() const { return has_sidecar || sandbox->trusts_gateway; }
  bool has_synthetic_addresses() const { return has_sidecar || sandbox->synthetic; }
};

// One thread's view of the leases.
class SandboxDirectory {
 public:
  // `unleased` stands for every address without a lease: under `serve` it has the policy, and
  // behind the bridge it allows nothing.
  explicit SandboxDirectory(std::shared_ptr<Sandbox> unleased) : unleased_(std::move(unleased)) {}

  // No two addresses on the bridge, or in any /16, have the same.
  static ClientId id_of(const IpAddress& address) {
    return static_cast<ClientId>((address.v4() % (kClientIds - 1)) + 1);
  }

  const std::unordered_map<IpAddress, std::shared_ptr<Sandbox>, AddressHash>& leased() const {
    return leased_;
  }
  Client identify(const Endpoint& source) const {
    const auto found = leased_.find(source.address);
    return {found == leased_.end() ? unleased_ : found->second, source, id_of(source.address)};
  }
  void add(const IpAddress& address, std::shared_ptr<Sandbox> sandbox) {
    leased_[address] = std::move(sandbox);
  }
  void remove(const IpAddress& address) { leased_.erase(address); }

 private:
  std::shared_ptr<Sandbox> unleased_;
  std::unordered_map<IpAddress, std::shared_ptr<Sandbox>, AddressHash> leased_;
};

}  // namespace weir
