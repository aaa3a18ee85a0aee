#pragma once

#include <map>
#include <mutex>
#include <set>
#include <variant>

#include "clients/sandbox.hpp"
#include "gateway/fleet/roster.hpp"
#include "gateway/fleet/token_reviewer.hpp"

namespace weir {

// The clients of --clients: who a request is from, and each one's Sandbox. Safe on any thread.
class Members {
 public:
  using Time = std::chrono::steady_clock::time_point;
  using Sandboxes = std::vector<std::shared_ptr<Sandbox>>;

  struct Known {
    std::shared_ptr<Sandbox> sandbox;
    Time until;
  };
  struct Awaited {};
  using Identity = std::variant<Known, Awaited, Refusal>;

  struct Changes {
    Sandboxes with_new_policy;
    Sandboxes ended;
  };

  // The share of a caller that is not known yet. No member has the same.
  static ClientId share_of_stranger(const IpAddress& address);

  // Each sandbox gets the accounts and the fingerprint key of `pattern`. Outside a cluster there
  // is no `access`.
  Members(std::shared_ptr<Sandbox> pattern, std::optional<ClusterAccess> access);

  // `login` is the Proxy-Authorization field, or empty. It never waits.
  Identity identify(std::string_view login, const IpAddress& source);

  // The rest is for the control thread. This throws InputError, and has then changed nothing.
  Changes replace(std::shared_ptr<const Roster> roster);
  const std::shared_ptr<const Roster>& roster() const { return index_.roster; }
  // Forgets those that have had no connection for some minutes. Their budgets stay.
  Sandboxes take_idle();
  // For one that has ended, once no task of it is left.
  void free_share(ClientId share);
  size_t count();

 private:
  static constexpr uint32_t kMaxMembers = kClientIds / 2;

  struct Index {
    std::shared_ptr<const Roster> roster = std::make_shared<const Roster>();
    StringMap<const ClientEntry*> by_name{};
    StringMap<const ClientEntry*> by_account{};
    // The longest prefix first.
    std::map<unsigned, std::unordered_map<Network, const ClientEntry*, AddressHash>, std::greater<>>
        by_network{};

    const ClientEntry* at(const IpAddress& address) const;
  };
  struct Present {
    std::shared_ptr<Sandbox> sandbox;
    Time last_seen{};
  };

  std::set<std::string> narrowed_by(const Index& index) const;

  Identity identify_pod(const std::string& name, const std::string& token, const IpAddress& source);
  Identity admit(const ClientEntry& entry, Workload workload, const IpAddress& source, Time until);

  std::shared_ptr<Sandbox> pattern_;
  std::optional<ClusterAccess> access_;
  std::optional<TokenReviewer> reviewer_;  // made before the first service account is in the index
  std::mutex mutex_;
  Index index_;
  StringMap<Present> present_;  // by party
  std::deque<ClientId> free_shares_;
};

}  // namespace weir
