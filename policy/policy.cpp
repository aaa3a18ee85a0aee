#include "policy/policy.hpp"

#include <algorithm>

namespace weir {
namespace {

std::vector<const KnownSecret*> known_secrets(const PolicyDraft& draft) {
  std::vector<const KnownSecret*> known;
  known.reserve(draft.secrets.size());
  for (const Secret& secret : draft.secrets) known.push_back(&secret);
  return known;
}

}  // namespace

PolicyDraft Policy::with_patterns_of_ceiling(PolicyDraft draft) {
  if (!draft.ceiling) return draft;
  const auto& more = draft.ceiling->draft_.patterns;
  draft.patterns.insert(draft.patterns.end(), more.begin(), more.end());
  return draft;
}

Policy::Policy(PolicyDraft draft)
    : draft_(with_patterns_of_ceiling(std::move(draft))),
      detector_set_(known_secrets(draft_), draft_.patterns) {
  for (Rule& rule : draft_.rules) {
    if ((rule.settings.upload_budget || rule.constraints) && rule.account.empty())
      rule.account = rule.text();
    if (draft_.is_ceiling) {
      rule.name.insert(0, "ceiling ");
      rule.account.insert(0, draft_.ceiling ? "lower ceiling " : "ceiling ");
    }
    (rule.action == Action::allow ? allowed_ : denied_).add(rule);
    if (!rule.dns_types.empty()) with_dns_types_.push_back(&rule);
    allows_something_ = allows_something_ || rule.action == Action::allow;
    add_constraints_of(rule);
  }
  for (const Rule& rule : draft_.revoked_rules) add_constraints_of(rule);
}

void Policy::add_constraints_of(const Rule& rule) {
  if (!rule.constraints) return;
  Rule& wide = constraining_rules_.emplace_back(rule);
  wide.account = "tokens " + (rule.account.empty() ? rule.text() : rule.account);
  wide.methods.clear();
  wide.query.clear();
  for (PathPattern& path : wide.paths) path.ignore_case_of(0, SIZE_MAX);
  constraining_.add(wide);
}

bool Policy::inspects_all_tls() const {
  const auto passes = [](const Rule& rule) {
    return rule.raw_tcp || rule.settings.inspect == false;
  };
  return settings().inspect.value_or(true) && std::ranges::none_of(rules(), passes);
}

bool Policy::answers_dns_type(const Host& host, std::string_view type) const {
  const auto names_it = [&](const Rule* rule) {
    return rule->host.matches(host) && std::ranges::count(rule->dns_types, type) > 0;
  };
  return std::ranges::any_of(with_dns_types_, names_it) &&
         (ceiling() == nullptr || ceiling()->answers_dns_type(host, type));
}

bool Policy::excuses(const Match& match, const Host& host, uint16_t port) const {
  if (match.detector.secret != nullptr) return false;
  const auto covers_it = [&](const ScanException& exception) {
    return (exception.detector.empty() || exception.detector == match.detector.name) &&
           (!exception.value || exception.value->matches_whole(match.value)) &&
           (exception.hosts.empty() || covers(exception.hosts, host, port));
  };
  return std::ranges::any_of(draft_.exceptions, covers_it);
}

}  // namespace weir
