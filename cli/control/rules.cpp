#include <iostream>

#include "audit/entry.hpp"
#include "base/diagnostics.hpp"
#include "cli/commands.hpp"
#include "cli/control/views.hpp"
#include "cli/gateways.hpp"
#include "cli/sandbox_flags.hpp"

namespace weir {
namespace {

View view_of_rules(const SandboxStatus& sandbox, const RulesInForce& in_force) {
  View view = {{"sandbox", sandbox.name},          {"id", sandbox.id},
               {"policy_digest", in_force.digest}, {"quarantined", sandbox.is_quarantined},
               {"rules", View::array()},           {"grants", View::array()},
               {"revoked", in_force.revoked},      {"budgets", View::array()},
               {"notes", in_force.notes}};
  for (const RuleStatus& rule : in_force.rules)
    view["rules"].push_back({{"action", rule.action},
                             {"rule", rule.rule},
                             {"place", rule.place},
                             {"notes", rule.notes}});
  for (const Grant& grant : in_force.grants) {
    view["grants"].push_back(
        {{"rule", grant.rule},
         {"user", grant.user},
         {"ends_at", grant.ends_at == 0 ? View() : View(time_text(grant.ends_at))}});
  }
  for (const BudgetStatus& budget : sandbox.budgets) view["budgets"].push_back(view_of(budget));
  return view;
}

void print_rules(const SandboxStatus& sandbox, const RulesInForce& in_force) {
  std::string heading;
  const auto print = [&](const std::string& under, const std::string& text) {
    if (std::exchange(heading, under) != under) std::cout << "  " << printable(under) << '\n';
    std::cout << "    " << printable(text) << '\n';
  };
  std::cout << printable(sandbox.name) << ", under the policy " << in_force.digest.substr(0, 19)
            << (sandbox.is_quarantined ? "; it is in quarantine, so nothing passes\n" : "\n");
  for (const RuleStatus& rule : in_force.rules) {
    // A preset's rules stand under its one place.
    const bool is_of_a_preset = rule.place.find("preset ") != std::string::npos;
    const std::string notes = rule.notes.empty() ? "" : "; " + join(rule.notes, "; ");
    if (is_of_a_preset) {
      print(rule.action + ", by " + rule.place + notes, rule.rule);
    } else {
      print(rule.action, rule.rule + "  # " + rule.place + notes);
    }
  }
  for (const Grant& grant : in_force.grants) {
    print("granted", grant.rule + "  # by " + grant.user + ", until " +
                         (grant.ends_at == 0 ? "the sandbox ends" : time_text(grant.ends_at)));
  }
  for (const std::string& rule : in_force.revoked) print("revoked", rule);
  for (const BudgetStatus& budget : sandbox.budgets)
    print("budgets", budget.key + ": " + usage_in_words(budget) + "  # " + budget.place);
  for (const std::string& note : in_force.notes) print("also", note);
  if (heading.empty()) std::cout << "  nothing is allowed\n";
}

}  // namespace

int rules_command(CommandLine& line) {
  bool as_json = false;
  std::vector<std::string> names;
  line.positionals("SANDBOX", names, "the same as --sandbox", false);
  line.flag("--json", as_json, "Print a line of JSON for each sandbox");
  SandboxFlags flags(line, "every one");
  line.parse();
  flags.take(names);
  std::vector<std::string> wanted = {flags.name()};
  Gateways gateways(flags.state().folder());
  if (wanted.front().empty()) {
    wanted.clear();
    const ControlReply listed = gateways.list().value_or(ControlReply());
    for (const SandboxStatus& sandbox : listed.sandboxes) wanted.push_back(sandbox.id);
    if (wanted.empty()) inform("no sandbox is running");
  }
  for (const std::string& name : wanted) {
    const ControlReply reply =
        gateways.order({.kind = ControlRequest::Kind::rules, .sandbox = name});
    if (as_json) {
      std::cout << json_text_of(view_of_rules(reply.sandboxes.at(0), reply.in_force)) << '\n';
    } else {
      print_rules(reply.sandboxes.at(0), reply.in_force);
    }
  }
  return 0;
}

}  // namespace weir
