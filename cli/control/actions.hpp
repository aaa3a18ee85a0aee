#pragma once

#include "cli/gateways.hpp"

namespace weir {

// What a person does to running sandboxes, from the command line or the console. Those that act
// throw InputError for what cannot be done.

// Oldest first.
std::vector<PendingQuestion> questions_in(const std::vector<SandboxStatus>& sandboxes);
// Those with a lease, and those that are only kept in quarantine. Nothing if there is neither one
// of those nor a gateway.
std::optional<ControlReply> survey(Gateways& gateways);

// `answer` is an approval or a rejection that names its question.
ControlReply answer_question(Gateways& gateways, ControlRequest answer);

struct QuarantineResult {
  ControlReply reply;
  bool is_whole = true;  // it is both cut off and frozen
};
QuarantineResult quarantine_sandbox(Gateways& gateways, const std::string& name,
                                    const std::string& reason);
ControlReply release_sandbox(Gateways& gateways, const std::string& name);

}  // namespace weir
