#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/address.hpp"
#include "policy/policy.hpp"

namespace weir {

// One client in the file of --clients.
struct ClientEntry {
  std::string name;
  std::vector<std::string> token_digests{};
  std::string service_account{};    // NAMESPACE/NAME
  std::vector<Network> networks{};  // beside a token or a service account, both must hold
  std::string policy_file{};
  size_t line = 0;
  std::shared_ptr<const Policy> policy{};

  bool is_known_by_address() const { return token_digests.empty() && service_account.empty(); }
  bool may_call_from(const IpAddress& address) const;
  // Whether whoever was let in under `earlier` still is.
  bool admits_all_of(const ClientEntry& earlier) const;
};

using Roster = std::vector<ClientEntry>;

// The entries, still without their policies. Throws InputError, with file, line and cause.
Roster parse_roster(const std::string& file, std::string_view bytes);

}  // namespace weir
