#include "policy/decision.hpp"

#include <algorithm>

#include "policy/request_match.hpp"
#include "policy/web.hpp"

namespace weir {
namespace {

// Each costs a decision of its own.
constexpr size_t kMaxOverrides = 4;

// The refusal, if any, that the deny rules on `host` give the target.
std::optional<Verdict> find_denial(const Policy& policy, const Target& target, const Host& host) {
  const GroupList groups = policy.denied().find(host, target.port);
  for (const RuleGroup* group : groups) {
    if (!group->whole_host.empty()) return Verdict{Reason::deny_rule, group->whole_host.front()};
  }
  if (groups.empty()) return std::nullopt;
  // A rule that cannot be applied to unread bytes refuses them all.
  if (target.kind == Target::Kind::tunnel)
    return Verdict{Reason::deny_rule, groups.front()->any_rule()};
  if (target.kind != Target::Kind::request) return std::nullopt;
  RequestMatch match(*target.request);
  if (const Rule* rule = match.evaded_rule(groups)) return Verdict{Reason::bad_request, rule};
  if (const Rule* rule = match.denying_rule(groups)) return Verdict{Reason::deny_rule, rule};
  return std::nullopt;
}

std::optional<Verdict> find_address_denial(const Policy& policy, const Target& target,
                                           const IpAddress& address) {
  if (auto denial = find_denial(policy, target, Host(address))) return denial;
  const auto inner = embedded_v4(address);
  return inner ? find_denial(policy, target, Host(*inner)) : std::nullopt;
}

Passage passage_of(const Policy& policy, const GroupList& groups) {
  const Rule* sets_inspect = nullptr;
  for (const RuleGroup* group : groups) {
    if (std::ranges::any_of(group->whole_host, &Rule::raw_tcp)) return Passage::raw;
    sets_inspect = deciding_inspect_rule(sets_inspect, group->sets_inspect);
  }
  const Settings& settings = sets_inspect != nullptr ? sets_inspect->settings : policy.settings();
  return settings.inspect.value_or(true) ? Passage::inspected : Passage::passthrough;
}

Verdict admit_connection(const GroupList& groups, Target::Kind kind) {
  Verdict verdict{Reason::allowed};
  for (const RuleGroup* group : groups) {
    verdict.matched.insert(verdict.matched.end(), group->whole_host.begin(),
                           group->whole_host.end());
  }
  if (!verdict.matched.empty()) return verdict;
  const Rule* rule = groups.front()->any_rule();
  if (kind == Target::Kind::tunnel) {
    return {rule->methods.empty() ? Reason::path_not_allowed : Reason::method_not_allowed, rule};
  }
  verdict.matched.push_back(rule);
  for (const RuleGroup* group : groups) {
    const RuleList& more = group->by_request->set_networks;
    verdict.matched.insert(verdict.matched.end(), more.begin(), more.end());
  }
  return verdict;
}

Verdict admit(const GroupList& groups, const Target& target) {
  if (target.kind != Target::Kind::request) return admit_connection(groups, target.kind);
  RequestMatch match(*target.request);
  const Rule* evaded = match.evaded_rule(groups);
  if (evaded != nullptr && !match.has_welcome_dots(groups)) return {Reason::bad_request, evaded};
  return match.admit(groups);
}

size_t specificity(const Rule* rule) { return rule->host.specificity(); }

bool may_be_private(const Policy& policy, const RuleList& matched, const IpAddress& address) {
  const auto opens = [&](const Settings& settings) {
    return settings.private_networks &&
           std::ranges::any_of(*settings.private_networks,
                               [&](const Network& network) { return network.contains(address); });
  };
  const Rule* narrowest = nullptr;
  bool open = opens(policy.settings());
  for (const Rule* rule : matched) {
    if (!rule->settings.private_networks) continue;
    if (narrowest == nullptr || specificity(rule) > specificity(narrowest)) {
      narrowest = rule;
      open = opens(rule->settings);
    } else if (specificity(rule) == specificity(narrowest)) {
      open = open && opens(rule->settings);
    }
  }
  return open;
}

Verdict refuse_port(const Policy& policy, const Host& host, uint16_t port) {
  const GroupList elsewhere = policy.allowed().find_on_any_port(host);
  if (!elsewhere.empty()) return {Reason::port_not_allowed, elsewhere.front()->any_rule()};
  const GroupList web = policy.allowed().find_for_any_name(port);
  return {.reason = Reason::host_not_allowed,
          .near_rule = web.empty() ? policy.allowed().find_near(host) : web.front()->any_rule()};
}

Verdict decide_as_sent(const Policy& policy, const Target& target) {
  const Host& host = *target.host;
  const auto& address = host.address();
  if (auto denial = address ? find_address_denial(policy, target, *address)
                            : find_denial(policy, target, host)) {
    return *denial;
  }
  GroupList groups = target.kind == Target::Kind::lookup ? policy.allowed().find_on_any_port(host)
                                                         : policy.allowed().find(host, target.port);
  const bool is_unnamed = groups.empty();
  if (is_unnamed) groups = web_rules_for(policy, target);
  Verdict verdict = groups.empty() ? refuse_port(policy, host, target.port) : admit(groups, target);
  if ((policy.only_reports() || target.approved) && is_for_lack_of_a_rule(verdict.reason)) {
    // The settings and budgets of the host's rules still hold.
    const Reason waived = verdict.reason;
    verdict =
        is_unnamed ? Verdict{Reason::allowed} : admit_connection(groups, Target::Kind::connection);
    verdict.waived = waived;
  } else if (verdict.allowed()) {
    verdict.rule = *std::ranges::max_element(verdict.matched, {}, specificity);
  }
  if (!verdict.allowed()) return verdict;
  if (address && is_always_closed(*address)) return {Reason::private_address, verdict.rule};
  verdict.passage =
      std::max(passage_of(policy, groups), target.approved.value_or(Passage::inspected));
  return verdict;
}

Verdict decide_alone(const Policy& policy, const Target& target) {
  Verdict verdict = decide_as_sent(policy, target);
  if (!verdict.allowed() || target.request == nullptr) return verdict;
  // Whichever method the server goes by must be allowed.
  const Request& sent = *target.request;
  std::set<std::string> methods(sent.overriding_methods.begin(), sent.overriding_methods.end());
  for (const std::string& value : values_in_some_reading("_method", sent.query)) {
    methods.insert(to_upper(trim(value)));
  }
  if (methods.size() > kMaxOverrides) {
    return {.reason = Reason::method_not_allowed, .overriding_method = "so many methods"};
  }
  for (const std::string& method : methods) {
    const Request meant{method, sent.path, sent.query};
    Verdict other = decide_as_sent(policy, {target.kind, target.host, target.port, &meant});
    other.overriding_method = method;
    if (!other.allowed()) return other;
    verdict.waived = std::max(verdict.waived, other.waived);
  }
  return verdict;
}

// Nothing if the address is open.
std::optional<Verdict> refuse_address(const Policy& policy, const RuleList& matched,
                                      const Target& target, const IpAddress& address) {
  if (auto denial = find_address_denial(policy, target, address)) return denial;
  const bool spelled_out = target.host->address() == address && !matched.empty();
  if (spelled_out || is_public(address) || may_be_private(policy, matched, address))
    return std::nullopt;
  return Verdict{Reason::private_address,
                 matched.empty() ? nullptr : *std::ranges::max_element(matched, {}, specificity)};
}

Verdict by_ceiling(Verdict refusal) {
  refusal.by_ceiling = true;
  return refusal;
}

}  // namespace

const RuleList& Verdict::matched_in_ceiling(size_t level) const {
  static const RuleList kNone;
  return level < matched_in_ceilings.size() ? matched_in_ceilings[level] : kNone;
}

bool Verdict::is_by_web() const {
  return in_any_policy(
      [](const RuleList& rules) { return std::ranges::any_of(rules, &Rule::is_web); });
}

bool Verdict::only_downloads_lfs() const {
  return in_any_policy([](const RuleList& rules) {
    return !rules.empty() && std::ranges::all_of(rules, &Rule::only_downloads_lfs);
  });
}

RuleList constraints_on(const Policy& policy, const Target& target) {
  RuleList all =
      policy.ceiling() != nullptr ? constraints_on(*policy.ceiling(), target) : RuleList();
  const RuleList own = RequestMatch(*target.request)
                           .covering_rules(policy.constraining().find(*target.host, target.port));
  all.insert(all.end(), own.begin(), own.end());
  return all;
}

Verdict decide(const Policy& policy, const Target& target) {
  Verdict verdict = decide_alone(policy, target);
  for (const Policy* ceiling = policy.ceiling(); ceiling != nullptr; ceiling = ceiling->ceiling()) {
    Verdict above = decide_alone(*ceiling, {target.kind, target.host, target.port, target.request});
    if (!above.allowed()) return by_ceiling(std::move(above));
    verdict.matched_in_ceilings.push_back(std::move(above.matched));
    verdict.passage = std::min(verdict.passage, above.passage);
  }
  return verdict;
}

Verdict decide_address(const Policy& policy, const Target& target, const Verdict& allowed,
                       const IpAddress& address, const ClosedAddresses& closed) {
  if (auto refusal = refuse_address(policy, allowed.matched, target, address)) return *refusal;
  // A person was shown a name, and has not borrowed another rule's private_networks for it.
  if (target.approved && allowed.waived != Reason::allowed) {
    if (auto refusal = refuse_address(policy, {}, target, address)) return *refusal;
  }
  if (is_always_closed(address) || closed.contains({address, target.port}))
    return {Reason::private_address, allowed.rule};
  size_t level = 0;
  for (const Policy* ceiling = policy.ceiling(); ceiling != nullptr; ceiling = ceiling->ceiling()) {
    if (auto refusal =
            refuse_address(*ceiling, allowed.matched_in_ceiling(level++), target, address))
      return by_ceiling(*refusal);
  }
  return allowed;
}

}  // namespace weir
