#include "policy/limits.hpp"

#include <algorithm>
#include <set>

namespace weir {
namespace {

// Calls `visit` for the policy and its ceilings, each with its own rules that matched.
template <class Visit>
void for_each_policy(const Policy& policy, const Verdict& verdict, Visit visit) {
  visit(policy, verdict.matched);
  size_t level = 0;
  for (const Policy* ceiling = policy.ceiling(); ceiling != nullptr; ceiling = ceiling->ceiling())
    visit(*ceiling, verdict.matched_in_ceiling(level++));
}

ScanMode own_scan_mode(const Policy& policy, const RuleList& matched) {
  const ScanMode usual = policy.settings().scan.value_or(ScanMode::block);
  std::optional<std::pair<size_t, ScanMode>> deciding;
  for (const Rule* rule : matched) {
    if (!rule->settings.scan) continue;
    const std::pair candidate(rule->host.specificity(), *rule->settings.scan);
    deciding = std::max(deciding.value_or(candidate), candidate);
  }
  if (!deciding) return usual;
  // The model mode only ever loosens the policy's own setting.
  return deciding->second == ScanMode::block_own_secrets ? std::min(usual, deciding->second)
                                                         : deciding->second;
}

// A request that only --report-only or a person lets pass has earned no rule's leniency.
ScanMode scan_mode_of(const Policy& policy, const RuleList& matched, const Verdict& verdict) {
  const ScanMode mode = own_scan_mode(policy, matched);
  return !policy.is_ceiling() && verdict.waived != Reason::allowed
             ? std::max(mode, own_scan_mode(policy, {}))
             : mode;
}

bool spell_out(const RuleList& matched, const Host& host) {
  return host.address() || std::ranges::any_of(matched, [&](const Rule* rule) {
           return rule->host.name == host.text();
         });
}

std::string_view top_of(const Policy& policy) {
  if (!policy.is_ceiling()) return "the top of the policy";
  return policy.ceiling() == nullptr ? "the top of the ceiling" : "the top of the lower ceiling";
}

Limit name_limit(const Policy& policy, const Rule& rule) {
  const Budget usual = policy.settings().name_budget.value_or(kDefaultNameBudget);
  // A ceiling's account is its own, or a shorter period below it would empty it.
  return {policy.is_ceiling() ? rule.name : rule.host.name,
          rule.settings.name_budget.value_or(usual), rule.name};
}

}  // namespace

ScanMode scan_mode(const Policy& policy, const Verdict& verdict) {
  ScanMode mode = ScanMode::off;
  for_each_policy(policy, verdict, [&](const Policy& each, const RuleList& matched) {
    mode = std::max(mode, scan_mode_of(each, matched, verdict));
  });
  return mode;
}

ScanMode treatment(const Policy& policy, const Verdict& verdict, const Match& match,
                   const Host& host, uint16_t port) {
  ScanMode mode = ScanMode::off;
  if (policy.detector_set().is_placeholder(match)) return mode;
  for_each_policy(policy, verdict, [&](const Policy& each, const RuleList& matched) {
    if (!each.excuses(match, host, port))
      mode = std::max(mode, scan_mode_of(each, matched, verdict));
  });
  return mode;
}

bool blocks(ScanMode treatment, const Match& match) {
  return treatment == ScanMode::block ||
         (treatment == ScanMode::block_own_secrets && match.detector.secret != nullptr);
}

bool is_spelled_out(const Verdict& verdict, const Host& host) {
  return spell_out(verdict.matched, host);
}

std::vector<Limit> upload_limits(const Policy& policy, const Verdict& verdict) {
  std::vector<Limit> limits;
  const auto add = [&](const Settings& settings, std::string_view account, std::string_view name) {
    if (settings.upload_budget && settings.upload_budget->limits())
      limits.push_back({account, *settings.upload_budget, name});
  };
  for_each_policy(policy, verdict, [&](const Policy& each, const RuleList& matched) {
    for (const Rule* rule : matched) {
      if (!rule->is_web()) add(rule->settings, rule->account, rule->name);
    }
    add(each.settings(), top_of(each), top_of(each));
  });
  return limits;
}

std::vector<Limit> url_limits(const Verdict& verdict) {
  std::vector<Limit> limits;
  const auto add = [&](const RuleList& matched) {
    for (const Rule* rule : matched) {
      if (rule->is_web() && rule->settings.upload_budget->limits())
        limits.push_back({rule->account, *rule->settings.upload_budget, rule->name});
    }
  };
  add(verdict.matched);
  std::ranges::for_each(verdict.matched_in_ceilings, add);
  return limits;
}

std::vector<Limit> name_limits(const Policy& policy, const Verdict& verdict, const Host& host) {
  std::vector<Limit> limits;
  for_each_policy(policy, verdict, [&](const Policy& each, const RuleList& matched) {
    if (spell_out(matched, host)) return;
    for (const Rule* rule : matched) {
      if (const Limit limit = name_limit(each, *rule); limit.budget.limits())
        limits.push_back(limit);
    }
  });
  return limits;
}

std::vector<BudgetInForce> budgets_of(const Policy& policy) {
  using Kind = BudgetInForce::Kind;
  std::vector<BudgetInForce> all;
  std::set<std::pair<std::string_view, std::string_view>> seen;
  const auto add = [&](Kind kind, const Limit& limit) {
    if (limit.budget.limits() && seen.emplace(limit.account, limit.rule).second)
      all.push_back({kind, limit});
  };
  for (const Policy* each = &policy; each != nullptr; each = each->ceiling()) {
    add(Kind::upload,
        {top_of(*each), each->settings().upload_budget.value_or(Budget()), top_of(*each)});
    for (const Rule& rule : each->rules()) {
      if (rule.action != Action::allow) continue;
      add(Kind::upload, {rule.account, rule.settings.upload_budget.value_or(Budget()), rule.name});
      if (rule.host.kind != HostPattern::Kind::name && rule.host.kind != HostPattern::Kind::network)
        add(Kind::name, name_limit(*each, rule));
    }
    for (const Rule& rule : each->constraining_rules())
      add(Kind::token,
          {rule.account, rule.constraints->token_budget.value_or(Budget()), rule.name});
  }
  return all;
}

}  // namespace weir
