#include "policy/loading/grants.hpp"

#include <algorithm>

#include "policy/decision.hpp"
#include "policy/loading/yaml_policy.hpp"
#include "policy/packages/package_decision.hpp"

namespace weir {
namespace {

std::vector<Rule> rules_of(const PolicySource& source, const std::string& rule) {
  PolicyDraft draft;
  add_typed_rule(rule, "the rule", source.found_urls, draft);
  if (!draft.missing_urls.empty()) throw InputError(draft.missing_urls.front().complaint);
  return std::move(draft.rules);
}

std::vector<std::string> texts_of(const PolicySource& source, const std::string& rule) {
  std::vector<std::string> texts;
  if (is_purl(trim(rule))) texts.push_back(Package::parse(rule, true).purl());
  for (const Rule& each : rules_of(source, rule)) texts.push_back(each.text());
  return texts;
}

bool drop_grants_of(PolicySource& source, const std::vector<std::string>& texts) {
  return std::erase_if(source.grants, [&](const Grant& grant) {
           return texts_of(source, grant.rule) == texts;
         }) > 0;
}

// On a connection to a place that the rule covers.
Verdict verdict_under(const PolicySource& source, const Policy& policy, const std::string& text) {
  const Rule rule = rules_of(source, text).front();
  const auto host = rule.host.sample();
  if (!host) return {};
  return decide(policy,
                Target::connection({*host, rule.ports.empty() ? uint16_t{443} : rule.ports[0]}));
}

bool revoke_the_same(PolicySource& source, const Policy& policy, const std::string& rule) {
  const std::vector<Rule> rules = rules_of(source, rule);
  const std::vector<std::string> texts = texts_of(source, rule);
  bool found = drop_grants_of(source, texts);
  for (const Rule& held : policy.rules()) {
    const auto has_its_host = [&](const Rule& other) { return other.host.name == held.host.name; };
    if (held.action != Action::allow || held.is_grant ||
        std::ranges::none_of(rules, has_its_host) || std::ranges::count(texts, held.text()) == 0) {
      continue;
    }
    source.revoked.push_back(held.text());
    found = true;
  }
  return found;
}

// A grant that has several rules, as a preset does, goes whole.
std::vector<std::string> revoke_all_on(PolicySource& source, const Policy& policy,
                                       const Rule& where) {
  const auto is_there = [&](const Rule& rule) {
    const std::vector<uint16_t> ports =
        rule.ports.empty() ? std::vector<uint16_t>{80, 443} : rule.ports;
    return rule.action == Action::allow && !rule.is_web() && where.host.contains(rule.host) &&
           (where.ports.empty() || std::ranges::count(ports, where.ports[0]) > 0);
  };
  std::vector<std::string> taken;
  std::erase_if(source.grants, [&](const Grant& grant) {
    const bool goes = std::ranges::any_of(rules_of(source, grant.rule), is_there);
    if (goes) taken.push_back(grant.rule);
    return goes;
  });
  for (const Rule& rule : policy.rules()) {
    if (!rule.is_grant && is_there(rule)) source.revoked.push_back(taken.emplace_back(rule.text()));
  }
  return taken;
}

}  // namespace

void add_grant(PolicySource& source, Grant grant) {
  drop_grants_of(source, texts_of(source, grant.rule));
  source.grants.push_back(std::move(grant));
}

std::vector<std::string> revoke_rule(PolicySource& source, const Policy& policy,
                                     const std::string& rule, bool by_host) {
  const bool is_a_host = !trim(rule).starts_with('{') && !is_purl(trim(rule));
  if (by_host && !is_a_host) throw InputError("--host takes a host, such as example.com");
  if (!by_host && revoke_the_same(source, policy, rule)) return {rule};
  std::vector<std::string> taken;
  if (is_a_host) taken = revoke_all_on(source, policy, rules_of(source, rule).front());
  if (taken.empty())
    throw InputError("the sandbox has no grant or allow rule that reads " + quote(rule) +
                     (is_a_host ? ", or that is for that host; weir rules lists them" : ""));
  return taken;
}

std::string caveat_after_grant(const PolicySource& source, const Policy& policy,
                               const std::string& rule) {
  if (is_purl(trim(rule))) {
    const PackageRequest request{nullptr, PackageRequest::Kind::file, Package::parse(rule)};
    const auto none = [](const AdvisorySource&) {
      return std::make_shared<const Advisories>(Advisories::Builder().finish(0, ""));
    };
    if (const auto refusal = judge_package(policy, request, none))
      return "it stays refused: " + refusal->cause;
    return needs_date(policy, request.package) ? "the ceiling's min_age still holds for it" : "";
  }
  const Verdict verdict = verdict_under(source, policy, rule);
  if (verdict.by_ceiling) return "it stays refused, since the ceiling does not allow it";
  return verdict.reason == Reason::deny_rule
             ? "it stays refused, by the deny rule at " + verdict.rule->name
             : "";
}

std::string caveat_after_revoke(const PolicySource& source, const Policy& policy,
                                const std::string& rule) {
  if (is_purl(trim(rule))) return {};
  const Verdict verdict = verdict_under(source, policy, rule);
  if (!verdict.allowed()) return {};
  return "the host can still be reached, through " +
         (verdict.rule != nullptr ? verdict.rule->name : "--report-only");
}

void apply_grants(const PolicySource& source, PolicyDraft& draft) {
  if (!source.revoked.empty()) {
    const auto is_revoked = [&](const Rule& rule) {
      return rule.action == Action::allow && std::ranges::count(source.revoked, rule.text()) > 0;
    };
    std::ranges::copy_if(draft.rules, std::back_inserter(draft.revoked_rules), is_revoked);
    std::erase_if(draft.rules, is_revoked);
  }
  const size_t first = draft.rules.size();
  for (const Grant& grant : source.grants) {
    add_typed_rule(grant.rule, "grant by " + printable(grant.user), source.found_urls, draft);
  }
  for (size_t i = first; i < draft.rules.size(); ++i) draft.rules[i].is_grant = true;
}

}  // namespace weir
