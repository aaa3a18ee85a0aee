#include "gateway/status.hpp"

#include <algorithm>
#include <array>

#include "policy/review/exposure.hpp"
#include "policy/review/package_review.hpp"

namespace weir {
namespace {

std::vector<BudgetStatus> budgets_in_force(const Leases::Held& held, const Policy& policy,
                                           size_t most) {
  constexpr std::array kKeys = {"upload_budget", "name_budget", "token_budget"};
  std::vector<BudgetStatus> budgets;
  for (const BudgetInForce& each : budgets_of(policy)) {
    budgets.push_back({kKeys.at(static_cast<size_t>(each.kind)), std::string(each.limit.rule),
                       each.limit.budget.amount, each.limit.budget.seconds,
                       held.sandbox->accounts->used({held.address}, each)});
  }
  if (budgets.size() <= most) return budgets;
  std::ranges::stable_sort(budgets, std::greater(), [](const BudgetStatus& budget) {
    return static_cast<double>(budget.used) / static_cast<double>(budget.amount + 1);
  });
  budgets.resize(most);
  return budgets;
}

void list_rules(const Policy& policy, RulesInForce& in_force) {
  StringMap<std::vector<std::string>> notes;
  for (Exposure& exposure : exposures(policy)) {
    std::vector<std::string>& own = notes[exposure.place] = std::move(exposure.constraints);
    if (exposure.is_passthrough) own.emplace_back("unopened");
    if (!exposure.pinned_to.empty())
      own.push_back("pinned to " + join(exposure.pinned_to, " and "));
    own.insert(own.end(), exposure.loosenings.begin(), exposure.loosenings.end());
  }
  for (const Rule& rule : policy.rules()) {
    if (rule.is_grant) continue;
    const bool allows = rule.action == Action::allow;
    const char* allowing = policy.is_ceiling() ? "ceiling" : "allow";
    in_force.rules.push_back({allows ? allowing : "deny", rule.text(), rule.name,
                              allows ? notes[rule.name] : std::vector<std::string>()});
  }
}

}  // namespace

SandboxStatus status_of(const Leases::Held& held, size_t max_budgets) {
  Sandbox& sandbox = *held.sandbox;
  const auto policy = sandbox.policy.load();
  const auto age = std::chrono::floor<std::chrono::seconds>(Clock::now() - held.since);
  return {.name = sandbox.name,
          .id = sandbox.id,
          .image = held.image,
          .address = held.address.text(),
          .seconds = static_cast<uint64_t>(age.count()),
          .rules = policy->rules().size(),
          .refused = sandbox.refusals.summary().total,
          .user = held.user,
          .is_quarantined = sandbox.quarantine.holds(held.address),
          .budgets = budgets_in_force(held, *policy, max_budgets),
          .questions = sandbox.questions.list(*policy, unix_milliseconds())};
}

RulesInForce rules_in_force(const Leases::Held& held, const FindAdvisories& advisories) {
  const auto policy = held.sandbox->policy.load();
  RulesInForce in_force{
      policy->outline().digest, {}, held.source->grants, held.source->revoked, {}};
  std::vector<std::string>& notes = in_force.notes;
  if (policy->only_reports()) notes.emplace_back("--report-only lets pass what no rule allows");
  if (policy->ask_seconds() != 0)
    notes.push_back("what no rule allows waits for a person, for " +
                    std::to_string(policy->ask_seconds()) + " s");
  if (policy->quarantines_on_alert()) notes.emplace_back("a blocked finding puts it in quarantine");
  for (const Policy* each = policy.get(); each != nullptr; each = each->ceiling()) {
    list_rules(*each, in_force);
    for (const std::string& note :
         PackageReview(*each, advisories, unix_milliseconds() / 1000).notes)
      notes.push_back((each->is_ceiling() ? "ceiling: " : "") + note);
  }
  return in_force;
}

}  // namespace weir
