#include "gateway/oversight.hpp"

#include <algorithm>

#include "base/diagnostics.hpp"
#include "gateway/status.hpp"
#include "policy/loading/grants.hpp"

namespace weir {
namespace {

PendingQuestion open_question(const Leases::Held& held, const std::string& id) {
  Sandbox& sandbox = *held.sandbox;
  const auto open = sandbox.questions.list(*sandbox.policy.load(), unix_milliseconds());
  const auto found = std::ranges::find(open, id, &PendingQuestion::id);
  if (found == open.end()) throw InputError("the question " + quote(id) + " is no longer open");
  return *found;
}

}  // namespace

void Oversight::take_news(const Sandbox& sandbox) {
  for (const auto& [address, held] : leases_.all()) {
    if (held.sandbox.get() != &sandbox) continue;
    if (const std::string amiss = cut_off(held, {}, {}); !amiss.empty()) warn(amiss);
    for (PendingQuestion& question :
         held.sandbox->questions.take_new(*sandbox.policy.load(), unix_milliseconds()))
      held.notify({.kind = Notice::Kind::asked, .question = std::move(question)});
  }
}

ControlReply Oversight::rules(const ControlRequest& request) {
  const Leases::Held& held = leases_.find(request.sandbox);
  return {.sandboxes = {status_of(held, SIZE_MAX)},
          .in_force = rules_in_force(held, gateway_.advisories())};
}

void Oversight::answer(const Leases::Held& held, const PendingQuestion& question,
                       Questions::Answer answer, Record event, const Completion& completion) {
  event.id = question.id;
  held.sandbox->questions.settle(question.id, answer, event.user, unix_milliseconds());
  gateway_.announce_answer(held.sandbox, std::move(event), completion);
}

ControlReply Oversight::approve(const ControlRequest& request, const Completion& completion) {
  const Leases::Held& held = leases_.find(request.sandbox);
  const PendingQuestion question = open_question(held, request.question);
  ControlRequest grant = request;
  grant.rule =
      request.any_path && !question.wider_rule.empty() ? question.wider_rule : question.rule;
  ControlReply reply;
  if (request.once) {
    if (!question.may_be_once)
      throw InputError("this request needs its rule, so it cannot pass just once; give --for");
    // What the policy could not enforce under the rule, it cannot for one attempt either.
    PolicySource source = held.source.copy();
    add_grant(source, {grant.rule, request.user});
    leases_.load(source);
    reply.outcome = held.sandbox->name + " may send one request under " + grant.rule;
  } else {
    reply = leases_.allow(grant, completion);
  }
  answer(held, question, request.once ? Questions::Answer::once : Questions::Answer::ask_again,
         event_of("question-approved", request.user, grant.rule, reply.outcome), completion);
  return reply;
}

ControlReply Oversight::reject(const ControlRequest& request, const Completion& completion) {
  const Leases::Held& held = leases_.find(request.sandbox);
  const PendingQuestion question = open_question(held, request.question);
  const std::string outcome =
      held.sandbox->name + " is refused " + question.rule + ", and will not ask again";
  answer(held, question, Questions::Answer::rejected,
         event_of("question-rejected", request.user, question.rule, outcome), completion);
  return {.outcome = outcome};
}

std::string Oversight::cut_off(const Leases::Held& held, const std::string& user,
                               const Completion& completion) {
  const std::vector<Quarantine::Order> orders = held.sandbox->quarantine.take_new();
  if (orders.empty()) return {};
  std::string amiss;
  try {
    leases_.save_quarantine(*held.sandbox, true);
  } catch (const InputError& error) {
    amiss = "the quarantine would not outlast a crash of the gateway: " + std::string(error.what());
  }
  held.notify({Notice::Kind::quarantined, orders.front().cause});
  gateway_.cut_off(held.sandbox, orders.front(), user, completion);
  return amiss;
}

ControlReply Oversight::quarantine(const ControlRequest& request, const Completion& completion) {
  const Leases::Held& held = leases_.find(request.sandbox);
  std::string cause = request.cause;
  held.sandbox->policy.load()->detector_set().redact(cause);
  held.sandbox->quarantine.impose(held.address,
                                  "by " + request.user + (cause.empty() ? "" : ": " + cause));
  return {.caveat = cut_off(held, request.user, completion)};
}

ControlReply Oversight::lift_quarantine(const ControlRequest& request,
                                        const Completion& completion) {
  const Leases::Held& held = leases_.find(request.sandbox);
  if (!held.sandbox->quarantine.holds(held.address)) return {};
  leases_.save_quarantine(*held.sandbox, false);
  held.sandbox->quarantine.lift();
  gateway_.note_now(event_of("sandbox-released", request.user, {}, "by " + request.user),
                    *held.sandbox, completion);
  held.notify({Notice::Kind::released, "by " + request.user});
  return {};
}

}  // namespace weir
