// The part of Gateway that puts the file of --clients in force.

#include <set>

#include "base/diagnostics.hpp"
#include "gateway/gateway.hpp"

namespace weir {
namespace {

std::set<const Policy*> policies_in(const Roster& roster) {
  std::set<const Policy*> policies;
  for (const ClientEntry& entry : roster) policies.insert(entry.policy.get());
  return policies;
}

}  // namespace

void Gateway::replace_roster(const std::shared_ptr<const Roster>& roster,
                             const Completion& completion) {
  for (const Policy* policy : policies_in(*roster)) load_advisories(*policy);
  const std::shared_ptr<const Roster> before = shared_.members->roster();
  const Members::Changes changes = shared_.members->replace(roster);
  note_roster(*before, *roster);
  for (const auto& sandbox : changes.with_new_policy) {
    for (const auto& worker : workers_) worker->apply_new_policy(sandbox, completion);
  }
  end_members(changes.ended, completion);
  log_.flush_then(completion);
}

void Gateway::note_roster(const Roster& before, const Roster& now) {
  std::set<const Policy*> noted = policies_in(before);
  std::set<std::string_view> names;
  for (const ClientEntry& entry : now) {
    names.insert(entry.name);
    const Policy& policy = *entry.policy;
    if (noted.insert(&policy).second)
      note(with_outline(life_cycle_event("policy-loaded", count_rules(policy)), policy));
  }
  for (const ClientEntry& entry : before) {
    if (names.contains(entry.name)) continue;
    const Workload workload{entry.name};
    Record event = life_cycle_event("client-removed", {});
    event.sender.workload = &workload;
    note(std::move(event));
  }
  note(life_cycle_event("clients-loaded", describe(now)));
}

void Gateway::end_members(const Members::Sandboxes& sandboxes, Completion completion) {
  if (sandboxes.empty()) return;
  const Completion ended = when_complete([this, sandboxes, completion = std::move(completion)] {
    for (const auto& sandbox : sandboxes) {
      const ClientId share = sandbox->member->share;
      log_.quota().forget(share);
      shared_.limiter.forget(share);
      shared_.members->free_share(share);
    }
  });
  for (const auto& worker : workers_) worker->end_members(sandboxes, ended);
}

void Gateway::warn_if_forgetful() const {
  if (options_.budgets.state_folder.empty() || !budgets_.is_forgetful()) return;
  const std::set<const Policy*> policies =
      options_.roster ? policies_in(*options_.roster) : std::set{options_.policy.get()};
  const auto has_a_period = [](const Policy* policy) {
    return std::ranges::any_of(budgets_of(*policy), [](const BudgetInForce& each) {
      return each.limit.budget.seconds != 0;
    });
  };
  if (std::ranges::any_of(policies, has_a_period))
    warn(
        "there is no journal in the state folder for this gateway, so a restart refills the "
        "budgets; see --ledger");
}

std::string describe(const Roster& roster) {
  const size_t policies = policies_in(roster).size();
  return std::to_string(roster.size()) + (roster.size() == 1 ? " client on " : " clients on ") +
         std::to_string(policies) + (policies == 1 ? " policy" : " policies");
}

}  // namespace weir
