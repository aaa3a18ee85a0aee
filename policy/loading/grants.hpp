#pragma once

#include <string>

#include "policy/loading/source.hpp"
#include "policy/policy.hpp"

namespace weir {

// Changes to a running sandbox's rules. Those that take a rule throw InputError for a bad one.

// Replaces an earlier grant of the same rule.
void add_grant(PolicySource& source, Grant grant);
// Takes back a grant, and any allow rule of the policy that reads the same. If there is none, or
// with `by_host`, a bare host stands for every grant and allow rule on it. Gives what was taken,
// and throws if that is nothing.
std::vector<std::string> revoke_rule(PolicySource& source, const Policy& policy,
                                     const std::string& rule, bool by_host);

// Why the rule does not have the effect that it seems to, if it does not; else empty.
std::string caveat_after_grant(const PolicySource& source, const Policy& policy,
                               const std::string& rule);
std::string caveat_after_revoke(const PolicySource& source, const Policy& policy,
                                const std::string& rule);

void apply_grants(const PolicySource& source, PolicyDraft& draft);

}  // namespace weir
