#include "cli/control/actions.hpp"

#include <algorithm>

#include "docker/exec.hpp"
#include "docker/quarantine.hpp"

namespace weir {
namespace {

struct Found {
  SandboxStatus sandbox;
  bool has_lease;
};

Found find_sandbox(Gateways& gateways, const std::string& name) {
  if (name.empty()) throw InputError("name a sandbox; weir ps lists them");
  std::vector<Found> meant;
  const auto consider = [&](const std::vector<SandboxStatus>& sandboxes, bool have_leases) {
    for (const SandboxStatus& each : sandboxes) {
      if (means_sandbox(name, each.name, each.id)) meant.push_back({each, have_leases});
    }
  };
  const ControlReply listed = survey(gateways).value_or(ControlReply());
  consider(listed.sandboxes, true);
  consider(listed.without_lease, false);
  if (meant.size() > 1)
    throw InputError("several sandboxes are named " + quote(name) +
                     "; give its ID, which weir ps shows");
  if (!meant.empty()) return meant.front();
  // It may be offline, or its gateway down.
  if (const auto& installation = gateways.installation())
    return {{.name = name, .id = id_of_sandbox(*installation, name), .image = {}, .address = {}},
            false};
  throw InputError("there is no running sandbox " + quote(name) + "; weir ps lists them");
}

}  // namespace

std::vector<PendingQuestion> questions_in(const std::vector<SandboxStatus>& sandboxes) {
  std::vector<PendingQuestion> all;
  for (const SandboxStatus& sandbox : sandboxes)
    all.insert(all.end(), sandbox.questions.begin(), sandbox.questions.end());
  std::ranges::stable_sort(all, {}, &PendingQuestion::asked_at);
  return all;
}

std::optional<ControlReply> survey(Gateways& gateways) {
  std::optional<ControlReply> listed = gateways.list();
  if (!gateways.installation()) return listed;
  for (SandboxStatus& kept : kept_in_quarantine(*gateways.installation())) {
    if (!listed) listed.emplace();
    const auto leased = std::ranges::find(listed->sandboxes, kept.id, &SandboxStatus::id);
    if (leased != listed->sandboxes.end()) {
      leased->is_quarantined = true;
    } else {
      std::erase_if(listed->without_lease,
                    [&](const SandboxStatus& each) { return each.id == kept.id; });
      listed->without_lease.push_back(std::move(kept));
    }
  }
  return listed;
}

ControlReply answer_question(Gateways& gateways, ControlRequest answer) {
  const auto open = questions_in(gateways.list().value_or(ControlReply()).sandboxes);
  const auto question = std::ranges::find(open, answer.question, &PendingQuestion::id);
  if (question == open.end())
    throw InputError("there is no open question " + quote(answer.question) +
                     "; weir pending lists them");
  answer.sandbox = question->sandbox_id;
  return gateways.order(std::move(answer));
}

QuarantineResult quarantine_sandbox(Gateways& gateways, const std::string& name,
                                    const std::string& reason) {
  const Found found = find_sandbox(gateways, name);
  const std::string& id = found.sandbox.id;
  QuarantineResult result;
  std::vector<std::string> caveats;
  // Frozen first, so that it cannot notice the cut and cover its tracks. A wrapped one is frozen by
  // its own launcher.
  try {
    if (const auto& installation = gateways.installation()) freeze(*installation, id);
  } catch (const std::runtime_error& error) {
    caveats.push_back(std::string("it still runs, since the engine cannot freeze it: ") +
                      error.what());
    result.is_whole = false;
  }
  if (found.has_lease) {
    const ControlReply reply =
        gateways.order({.kind = ControlRequest::Kind::quarantine, .sandbox = id, .cause = reason});
    if (!reply.caveat.empty()) caveats.push_back(reply.caveat);
  } else if (!found.sandbox.is_quarantined) {
    caveats.emplace_back(
        "no gateway serves it now, so it is only frozen, and this is not in the log; run this "
        "again if its gateway comes back");
    result.is_whole = false;
  }
  result.reply = {.outcome = found.sandbox.name + " is in quarantine; weir release " +
                             found.sandbox.name + " undoes that",
                  .caveat = join(caveats, "; ")};
  return result;
}

ControlReply release_sandbox(Gateways& gateways, const std::string& name) {
  const Found found = find_sandbox(gateways, name);
  const SandboxStatus& sandbox = found.sandbox;
  if (!sandbox.is_quarantined) throw InputError(sandbox.name + " is not in quarantine");
  ControlReply reply{.caveat = "no gateway serves it now, so it has no network"};
  if (found.has_lease)
    reply = gateways.order({.kind = ControlRequest::Kind::lift_quarantine, .sandbox = sandbox.id});
  if (const auto& installation = gateways.installation()) thaw(*installation, sandbox.id);
  reply.outcome = sandbox.name + " is released";
  return reply;
}

}  // namespace weir
