#include "policy/approval.hpp"

#include <algorithm>

#include "policy/host_service.hpp"
#include "policy/loading/yaml_policy.hpp"
#include "policy/review/warnings.hpp"

namespace weir {

bool may_ask_about(const Policy& policy, const Target& target, const Refusal& refusal) {
  if (policy.ask_seconds() == 0 || (!refusal.narrowest && refusal.constrained_rule.empty()))
    return false;
  const Host& host = *target.host;
  if (host.address() ? !is_public(*host.address()) : names_the_host(host.text())) return false;
  if (!refusal.narrowest || !refusal.narrowest->raw_tcp) return true;
  const Verdict approved =
      decide(policy, {Target::Kind::tunnel, &host, target.port, nullptr, Passage::raw});
  return approved.allowed() && approved.passage == Passage::raw;
}

Proposal proposal_for(const Policy& policy, const Target& target, const Verdict& verdict,
                      const Refusal& refusal) {
  if (!refusal.narrowest) return {refusal.constrained_rule, {}};
  Rule rule = *refusal.narrowest;
  // Where TLS is not opened, a rule that names requests would not load.
  if (!policy.settings().inspect.value_or(true) && target.port != 80 && rule.needs_request()) {
    rule.methods.clear();
    rule.paths.clear();
    rule.websocket = false;
  }
  Proposal proposal{rule.text(), {}};
  if (verdict.overriding_method.empty())
    proposal.once = rule.raw_tcp ? Passage::raw : Passage::inspected;
  if (!std::exchange(rule.paths, {}).empty()) proposal.wider_rule = rule.text();
  return proposal;
}

std::vector<std::string> warnings_on_rule(const Policy& policy, const std::string& rule) {
  const std::string place = "the question";
  PolicyDraft draft;
  draft.settings = policy.settings();
  draft.secrets = policy.secrets();
  try {
    add_typed_rule(rule, place, {}, draft);
  } catch (const InputError& error) {
    return {error.what()};
  }
  std::vector<std::string> messages;
  for (Warning& warning : warnings_about(Policy(std::move(draft)))) {
    if (warning.place.starts_with(place)) messages.push_back(std::move(warning.message));
  }
  return messages;
}

}  // namespace weir
