#include "gateway/fleet/members.hpp"

#include <algorithm>
#include <set>

#include "base/base64.hpp"
#include "base/digest.hpp"

namespace weir {
namespace {

// It does not say which part was wrong, nor repeat either: people swap the two.
constexpr const char* kWrongLogin = "its proxy user and password are not those of a client here";

constexpr const char* kOutsideItsNetworks = "its address is outside that client's networks";

Refusal unknown(std::string cause, unsigned status = 0) {
  return {
      .reason = Reason::unknown_client, .subject = {}, .cause = std::move(cause), .status = status};
}

std::optional<std::pair<std::string, std::string>> basic_login_in(std::string_view field) {
  if (!equals_ignoring_case(take_until(field, ' '), "basic")) return std::nullopt;
  const std::string text = from_base64(trim(field)).value_or("");
  const size_t colon = text.find(':');
  if (colon == std::string::npos) return std::nullopt;
  return std::pair(text.substr(0, colon), text.substr(colon + 1));
}

}  // namespace

ClientId Members::share_of_stranger(const IpAddress& address) {
  return static_cast<ClientId>(kMaxMembers + 1 + (address.v4() % kMaxMembers));
}

Members::Members(std::shared_ptr<Sandbox> pattern, std::optional<ClusterAccess> access)
    : pattern_(std::move(pattern)), access_(std::move(access)) {
  for (uint32_t id = 1; id <= kMaxMembers; ++id) free_shares_.push_back(static_cast<ClientId>(id));
}

const ClientEntry* Members::Index::at(const IpAddress& address) const {
  for (const auto& [bits, networks] : by_network) {
    const auto found = networks.find(Network(address, bits));
    if (found != networks.end() && found->first.contains(address)) return found->second;
  }
  return nullptr;
}

Members::Identity Members::identify(std::string_view login, const IpAddress& source) {
  if (login.empty()) {
    const std::lock_guard lock(mutex_);
    const ClientEntry* entry = index_.at(source);
    if (entry == nullptr) return unknown("it gave no proxy login, and no client has its address");
    return admit(*entry, {}, source, Time::max());
  }
  const auto given = basic_login_in(login);
  if (!given) return unknown("its Proxy-Authorization is not a Basic user and password");
  const auto& [name, token] = *given;
  const std::string digest = sha256_hex(token);
  {
    const std::lock_guard lock(mutex_);
    const auto named = index_.by_name.find(name);
    if (named != index_.by_name.end() &&
        std::ranges::count(named->second->token_digests, digest) > 0) {
      return admit(*named->second, {}, source, Time::max());
    }
  }
  return identify_pod(name, token, source);
}

// A sidecar does not know its client's name, and gives none.
Members::Identity Members::identify_pod(const std::string& name, const std::string& token,
                                        const IpAddress& source) {
  const std::string account = TokenReviewer::claimed_account(token);
  const auto entry_of_account = [&]() -> const ClientEntry* {
    const auto found = index_.by_account.find(account);
    return found != index_.by_account.end() && (name.empty() || name == found->second->name)
               ? found->second
               : nullptr;
  };
  const std::lock_guard lock(mutex_);
  const ClientEntry* entry = entry_of_account();
  if (entry == nullptr)
    return unknown(account.empty() ? kWrongLogin
                                   : "no such client has its token's service account");
  if (!entry->may_call_from(source)) return unknown(kOutsideItsNetworks);
  using Outcome = TokenReviewer::Review::Outcome;
  TokenReviewer::Review review = reviewer_->review(token, source);
  switch (review.outcome) {
    case Outcome::awaited: return Awaited();
    case Outcome::rejected: return unknown(review.cause);
    case Outcome::unavailable: return unknown(review.cause, 503);
    case Outcome::accepted: break;
  }
  if (review.workload.name_space + "/" + review.workload.service_account != account)
    return unknown(kWrongLogin);
  return admit(*entry, std::move(review.workload), source, review.until);
}

Members::Identity Members::admit(const ClientEntry& entry, Workload workload,
                                 const IpAddress& source, Time until) {
  if (!entry.may_call_from(source)) return unknown(kOutsideItsNetworks);
  const std::string party = workload.pod_uid.empty()
                                ? "client/" + entry.name
                                : std::string(Party::kPodPrefix) + workload.pod_uid;
  auto present = present_.find(party);
  if (present == present_.end()) {
    if (free_shares_.empty())
      return unknown("this replica serves 32768 clients and pods already", 503);
    auto sandbox = std::make_shared<Sandbox>();
    workload.client = entry.name;
    sandbox->member = {std::move(workload), party, free_shares_.front()};
    free_shares_.pop_front();
    sandbox->accounts = pattern_->accounts;
    sandbox->fingerprint_key = pattern_->fingerprint_key;
    sandbox->policy.store(entry.policy);
    present = present_.emplace(party, Present{std::move(sandbox)}).first;
  }
  present->second.last_seen = std::chrono::steady_clock::now();
  return Known{present->second.sandbox, until};
}

// A new, narrower network takes addresses from the client that had them.
std::set<std::string> Members::narrowed_by(const Index& index) const {
  std::set<std::string> narrowed;
  for (const auto& [bits, networks] : index.by_network) {
    for (const auto& [network, entry] : networks) {
      const auto same = index_.by_network.find(bits);
      if (same != index_.by_network.end() && same->second.contains(network)) continue;
      for (const auto& [old_bits, old_networks] : index_.by_network) {
        const auto wider = old_networks.find(Network(network.base(), old_bits));
        if (old_bits < bits && wider != old_networks.end() && wider->second->name != entry->name)
          narrowed.insert(wider->second->name);
      }
    }
  }
  return narrowed;
}

Members::Changes Members::replace(std::shared_ptr<const Roster> roster) {
  Index index{std::move(roster)};
  for (const ClientEntry& entry : *index.roster) {
    index.by_name[entry.name] = &entry;
    if (!entry.service_account.empty()) index.by_account[entry.service_account] = &entry;
    if (!entry.is_known_by_address()) continue;
    for (const Network& network : entry.networks)
      index.by_network[network.bits()][network] = &entry;
  }
  if (!index.by_account.empty() && !reviewer_) {
    if (!access_) {
      throw InputError(
          "service_account needs a gateway that runs in the cluster, where "
          "KUBERNETES_SERVICE_HOST is set");
    }
    reviewer_.emplace(*access_);
  }
  const std::set<std::string> narrowed = narrowed_by(index);
  Changes changes;
  const std::lock_guard lock(mutex_);
  std::swap(index_, index);
  std::erase_if(present_, [&](const auto& each) {
    const std::shared_ptr<Sandbox>& sandbox = each.second.sandbox;
    const std::string& name = sandbox->member->workload.client;
    const auto now = index_.by_name.find(name);
    if (now == index_.by_name.end() || narrowed.contains(name) ||
        !now->second->admits_all_of(*index.by_name.at(name))) {
      sandbox->policy.store(pattern_->policy.load());
      changes.ended.push_back(sandbox);
      return true;
    }
    if (now->second->policy != sandbox->policy.load()) {
      sandbox->policy.store(now->second->policy);
      changes.with_new_policy.push_back(sandbox);
    }
    return false;
  });
  return changes;
}

Members::Sandboxes Members::take_idle() {
  const Time before = std::chrono::steady_clock::now() - std::chrono::minutes(10);
  Sandboxes idle;
  const std::lock_guard lock(mutex_);
  std::erase_if(present_, [&](const auto& each) {
    const auto& [sandbox, last_seen] = each.second;
    if (last_seen > before || sandbox.use_count() > 1 || sandbox->quarantine.holds({}))
      return false;
    idle.push_back(sandbox);
    return true;
  });
  return idle;
}

void Members::free_share(ClientId share) {
  const std::lock_guard lock(mutex_);
  free_shares_.push_back(share);
}

size_t Members::count() {
  const std::lock_guard lock(mutex_);
  return present_.size();
}

}  // namespace weir
