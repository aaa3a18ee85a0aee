#pragma once

#include <memory>
#include <optional>
#include <string>

#include "policy/decision.hpp"

namespace weir {

// A refusal in words, the same for the agent, for `weir check` and at the end of `weir run`.
struct Refusal {
  Reason reason = Reason::bad_request;
  std::string subject;  // what was refused: a host, with the port where that matters
  std::string cause;
  std::string remedy{};  // what an admin would add; empty where no rule helps
  std::string rule{};    // the deciding rule's name
  unsigned status = 0;   // where it is not the reason's usual one
  // The narrowest rule that would allow it. Null where none would.
  std::shared_ptr<const Rule> narrowest{};
  bool is_quiet = false;
  // In its place, for a push or GraphQL: a rule that also judges the body.
  std::string constrained_rule{};
};

// That rule as one word of a shell's command.
std::string as_argument(const Rule& rule);
// The flag that adds it, followed by the remedy where that is a wider flag.
std::string flag_advice(const Rule& narrowest, const std::string& remedy);

// `resolved` is the address at fault, where the refusal came from decide_address.
Refusal explain(const Target& target, const Verdict& verdict,
                const std::optional<IpAddress>& resolved = std::nullopt,
                const ClosedAddresses& closed = {});

}  // namespace weir
