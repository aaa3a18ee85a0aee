#include "clients/held_request.hpp"

namespace weir {
namespace {

// From the record, where it is already redacted and its query masked.
std::string request_in_words(const Record& record, const Target& target) {
  const std::string where = Destination{*target.host, target.port}.text();
  if (target.request == nullptr) return "a connection to " + where;
  const bool is_implied = target.port == (record.scheme == "https" ? 443 : 80);
  std::string text = record.method + " " + std::string(record.scheme) + "://" +
                     (is_implied ? target.host->url_text() : where) + record.path +
                     (record.query.empty() ? "" : "?" + record.query);
  constexpr size_t kMaxLength = 1000;
  if (text.size() > kMaxLength) text = text.substr(0, kMaxLength) + " [cut]";
  return text + (target.request->has_body ? ", with a body" : "");
}

}  // namespace

HeldRequest::HeldRequest(RequestContext& context, Refusal refusal)
    : context_(context),
      refusal_(std::move(refusal)),
      cause_(refusal_.cause),
      proposal_(proposal_for(context.rules(), context.target(), context.verdict(), refusal_)) {
  context_.record().defer_start();
  put_question();
}

std::chrono::seconds HeldRequest::time_limit() const {
  return std::chrono::seconds(context_.rules().ask_seconds());
}

void HeldRequest::put_question() {
  Sandbox& sandbox = *context_.client().sandbox;
  const std::string request = request_in_words(context_.record(), context_.target());
  ticket_ =
      sandbox.questions.ask({.sandbox = sandbox.name,
                             .sandbox_id = sandbox.id,
                             .host = context_.target().host->text(),
                             .request = request,
                             .rule = proposal_.rule,
                             .wider_rule = proposal_.wider_rule,
                             .may_be_once = proposal_.once.has_value()},
                            unix_milliseconds(), std::chrono::milliseconds(time_limit()).count());
  if (!ticket_) {
    refusal_.cause = cause_ + "; nobody was asked, since " + std::to_string(Questions::kMaxOpen) +
                     " questions of this sandbox are open";
    return;
  }
  refusal_.cause = cause_ + "; nobody has answered in time, and after weir approve " +
                   ticket_->id() + " on the host a retry will pass";
  if (!ticket_->is_new()) return;
  Record event = life_cycle_event("question-asked", request);
  event.id = ticket_->id();
  event.rule = proposal_.rule;
  context_.record().add_event(std::move(event));
  context_.tell_the_gateway();
}

HeldRequest::State HeldRequest::take_answer() {
  if (!ticket_) return State::refused;
  switch (ticket_->answer()) {
    case Questions::Answer::awaited: break;
    case Questions::Answer::once:
      context_.approve_once(*proposal_.once, ticket_->id(), ticket_->answered_by());
      return State::judge_anew;
    case Questions::Answer::ask_again: return State::judge_anew;
    case Questions::Answer::rejected:
      refusal_.cause = cause_ + "; a person has rejected it";
      return State::refused;
  }
  Sandbox& sandbox = *context_.client().sandbox;
  if (context_.is_quarantined()) return State::judge_anew;
  const auto policy = sandbox.policy.load();
  if (policy.get() == &context_.rules()) return State::waiting;
  const Verdict verdict = decide(*policy, context_.target());
  const Verdict& before = context_.verdict();
  if ((verdict.reason == before.reason && verdict.passage == before.passage) ||
      (is_for_lack_of_a_rule(verdict.reason) && !verdict.by_ceiling)) {
    return State::waiting;
  }
  // A change of the rules has overtaken the question.
  sandbox.questions.settle(ticket_->id(), Questions::Answer::ask_again, {}, 0);
  return State::judge_anew;
}

HeldRequest::State HeldRequest::state() {
  const State state = take_answer();
  if (state != State::judge_anew) return state;
  context_.withdraw_verdict();
  context_.record().reason = Reason::allowed;
  context_.record().allow_start();
  return state;
}

}  // namespace weir
