#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policy/refusal.hpp"

namespace weir {

// What a person is offered for a refused target, under --ask.
struct Proposal {
  std::string rule;        // the narrowest, as an item of allow:
  std::string wider_rule;  // the same for every path; empty if it names none
  // How the attempt passes if it is approved just once. Nothing where that would let it do more
  // than the rule says.
  std::optional<Passage> once{};
};

// Whether the refusal is one that a person may lift. None lifts a deny rule or a ceiling, or opens
// a private address.
bool may_ask_about(const Policy& policy, const Target& target, const Refusal& refusal);
// For such a refusal.
Proposal proposal_for(const Policy& policy, const Target& target, const Verdict& verdict,
                      const Refusal& refusal);
// What `weir lint` would say of that rule, beside the policy's secrets.
std::vector<std::string> warnings_on_rule(const Policy& policy, const std::string& rule);

}  // namespace weir
