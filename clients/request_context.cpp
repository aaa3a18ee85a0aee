#include "clients/request_context.hpp"

#include <algorithm>
#include <array>

#include "base/invariant.hpp"
#include "base/trace.hpp"
#include "policy/host_service.hpp"

namespace weir {
namespace {

bool is_itself(const Host& host, const IpAddress& own) {
  static const std::array kOwn = {Network::parse("127.0.0.0/8"), Network::parse("::1"),
                                  Network::parse("0.0.0.0")};
  const auto& address = host.address();
  if (!address) return host.text() == "localhost" || host.text().ends_with(".localhost");
  return *address == own ||
         std::ranges::any_of(kOwn, [&](const Network& each) { return each.contains(*address); });
}

}  // namespace

RequestContext::RequestContext(const RequestEnvironment& environment, Client client,
                               std::string_view action)
    : environment_(environment),
      client_(std::move(client)),
      policy_(client_.sandbox->policy.load()),
      record_(environment.recorder, client_.id, action, policy_->detector_set()) {
  record_.sender = client_.sandbox->sender();
  record_.source = client_.source;
}

RequestContext::~RequestContext() {
  if (findings_.alerts().empty() || client_.sandbox->id.empty()) return;
  const bool was_sent =
      verdict_.allowed() && (record_.reason == Reason::allowed || record_.destination_ip);
  for (const Finding& finding : findings_.alerts()) {
    client_.sandbox->refusals.add(
        {finding.detector, finding.place,
         record_.name_holds_secret ? redacted_name(host_->text()) : host_->text(),
         was_sent && !finding.blocks && target_.kind != Target::Kind::lookup});
  }
}

void RequestContext::note_destination(const Host& host, uint16_t port) {
  record_.destination_port = port;
  if (host.address()) {
    record_.destination_ip = host.address();
  } else {
    record_.domain = host.text();
  }
}

void RequestContext::scan_name() {
  record_.name_is_searched = true;
  if (is_spelled_out(verdict_, *host_)) return;
  const ScanError error =
      policy_->detector_set().scan_name(host_->spelling(), [&](const Match& match) {
        record_.name_holds_secret = true;
        findings_.add(match, "name");
      });
  if (error != ScanError::none) record_.name_holds_secret = true;
  findings_.add(error, "name");
}

Refusal RequestContext::refusal_by_rules() const {
  Refusal refusal = explain(target_, verdict_, std::nullopt, environment_.closed);
  if (client_.sandbox->id.empty() || !is_itself(*host_, client_.source.address)) return refusal;
  // A rule would lead to the gateway's own loopback.
  refusal.cause =
      "this is the sandbox itself, which is reached without a proxy: add it to no_proxy, or run "
      "the client with http_proxy and https_proxy unset. The host's services are at "
      "host.weir.internal";
  refusal.remedy.clear();
  refusal.narrowest.reset();
  return refusal;
}

Refusal RequestContext::refusal_by_quarantine() const {
  return {Reason::quarantined, host_->text(), "the sandbox is in quarantine"};
}

Refusal RequestContext::over_budget(const Limit& limit, std::string cause) const {
  Refusal refusal{
      Reason::over_budget, host_->text(), std::move(cause), {}, std::string(limit.rule)};
  if (const std::string trouble = client_.accounts().trouble(); !trouble.empty()) {
    refusal.cause = "a budget applies to it, and " + trouble;
    refusal.status = 503;
  }
  return refusal;
}

std::optional<Refusal> RequestContext::spend_on_url() {
  const Request* request = target_.request;
  // Only a real look-up takes the name anywhere before a request does.
  if (request == nullptr &&
      (target_.kind != Target::Kind::lookup || client_.has_synthetic_addresses()))
    return std::nullopt;
  const std::vector<Limit> limits = url_limits(verdict_);
  const Limit* full = client_.accounts()
                          .spend(client_.party(), limits, url_size(target_), Terms::all_or_nothing)
                          .exceeded;
  if (full == nullptr) return std::nullopt;
  Refusal refusal = over_budget(*full, "this would go past its upload_budget of " +
                                           full->budget.size_text() + " for names and URLs");
  refusal.subject = "a page under preset: web";
  return refusal;
}

std::optional<Refusal> RequestContext::apply_rules() {
  const bool is_cut_off = is_quarantined();
  verdict_ = is_cut_off ? Verdict{Reason::quarantined} : decide(*rules_, target_);
  mode_ = weir::scan_mode(*rules_, verdict_);
  scan_name();
  if (findings_.refusal()) return findings_.refusal();
  if (!verdict_.allowed()) return is_cut_off ? refusal_by_quarantine() : refusal_by_rules();

  limits_ = upload_limits(*rules_, verdict_);
  const std::vector<Limit> names = name_limits(*rules_, verdict_, *host_);
  const Limit* full = client_.accounts().count_name(client_.party(), names, host_->text());
  if (full == nullptr) return verdict_.is_by_web() ? spend_on_url() : std::nullopt;
  Refusal refusal =
      over_budget(*full, "this would go past its name_budget of " + full->budget.count_text());
  // One line at the end of `weir run`, not one for each name.
  refusal.subject = "a new name under " + std::string(full->account);
  return refusal;
}

std::optional<Refusal> RequestContext::judge(const Target& target) {
  // It may have waited since it was made.
  rules_ = client_.sandbox->policy.load();
  is_judged_ = true;
  if (!host_ && policy_ != rules_) {
    record_.use(rules_->detector_set());
    policy_ = rules_;
  }
  const Host& host = host_.emplace(*target.host);
  target_ = {target.kind, &host, target.port, target.request, target_.approved};
  note_destination(host, target.port);

  auto refusal = apply_rules();
  if (!environment_.recorder.available()) {
    return Refusal{Reason::log_unavailable, host.text(),
                   "the request log cannot be written, and nothing passes unrecorded"};
  }
  if (!target_.approved && (!refusal || target.kind == Target::Kind::lookup))
    record_.waived = verdict_.waived;
  if (refusal) return refusal;
  if (verdict_.rule != nullptr) record_.rule = verdict_.rule->name;
  if (target.kind == Target::Kind::lookup) return std::nullopt;
  if (environment_.limiter.is_short_of_memory(client_.id)) return out_of_memory();

  // An address that is spelled out is judged whichever way it is reached.
  way_ = Way::direct;
  if (host.address()) refusal = judge_address(*host.address());
  if (names_the_host(host.text()) && !client_.sandbox->relay_folder.empty()) {
    way_ = Way::host_service;
  } else if (environment_.parent != nullptr && environment_.parent->carries(host, target.port)) {
    way_ = Way::parent;
  }
  return refusal;
}

std::optional<Refusal> RequestContext::judge_address(const IpAddress& address) const {
  invariant(host_.has_value(), "a target is judged before its addresses");
  if (way_ != Way::direct && host_->address() != address) return std::nullopt;
  const Verdict verdict = decide_address(*rules_, target_, verdict_, address, environment_.closed);
  if (verdict.allowed()) return std::nullopt;
  return explain(target_, verdict, address, environment_.closed);
}

std::optional<Refusal> RequestContext::judge_again() {
  if (!is_judged_ || record_.reason != Reason::allowed) return std::nullopt;
  if (is_quarantined()) return findings_.refusal().value_or(refusal_by_quarantine());
  std::shared_ptr<const Policy> newest = client_.sandbox->policy.load();
  if (newest == rules_) return std::nullopt;
  const Passage passage = verdict_.passage;
  verdict_ = decide(*newest, target_);
  limits_ = upload_limits(*newest, verdict_);
  rules_ = std::move(newest);
  if (!verdict_.allowed()) return explain(target_, verdict_, std::nullopt, environment_.closed);
  if (target_.kind == Target::Kind::tunnel && verdict_.passage < passage) {
    return Refusal{Reason::host_not_allowed, host_->text(),
                   "no rule lets it pass unopened any more"};
  }
  return record_.destination_ip ? judge_address(*record_.destination_ip) : std::nullopt;
}

bool RequestContext::may_ask(const Refusal& refusal) const {
  const bool has_a_finding = !findings_.alerts().empty() || record_.name_holds_secret ||
                             record_.path == kRedacted || record_.method == kRedacted;
  return !has_a_finding && !target_.approved && may_ask_about(*rules_, target_, refusal);
}

void RequestContext::approve_once(Passage passage, const std::string& question,
                                  const std::string& user) {
  target_.approved = passage;
  record_.rule = "question " + question + ", approved once";
  record_.user = user;
}

void RequestContext::respond_to(const Finding& finding) {
  if (!rules_->quarantines_on_alert()) return;
  const std::string cause = "on_alert, for " + finding.detector + " in the " + finding.place;
  if (client_.sandbox->quarantine.impose(client_.own_address(), cause)) tell_the_gateway();
}

void RequestContext::tell_the_gateway() const {
  if (environment_.on_news) environment_.on_news(client_.sandbox);
}

std::optional<Refusal> RequestContext::spend(uint64_t bytes, Terms terms, uint64_t* granted) {
  const auto grant = client_.accounts().spend(client_.party(), limits_, bytes, terms);
  if (granted != nullptr) *granted = grant.bytes;
  if (grant.exceeded == nullptr) return std::nullopt;
  return over_budget(*grant.exceeded, "this would go past its upload_budget of " +
                                          grant.exceeded->budget.size_text());
}

bool RequestContext::draws_for(uint64_t bytes, Terms terms) {
  SharedBudgets* shared = client_.accounts().shared();
  return shared != nullptr && is_budgeted() && ledger_wait_.begin(cpu(), [&] {
    return shared->before_spending(client_.party(), limits_, bytes, terms);
  });
}

bool RequestContext::draws_for(const Target& target) {
  return ledger_wait_.begin(cpu(), client_, target);
}

Refusal RequestContext::about_this(Refusal refusal) const {
  if (host_) refusal.subject = host_->text();
  return refusal;
}

Refusal RequestContext::redacted(Refusal refusal) const {
  const DetectorSet& detector_set = policy_->detector_set();
  if (record_.name_holds_secret) {
    const std::string& name = host_->text();
    refusal.subject = redacted_name(name);
    refusal.remedy.clear();
    refusal.narrowest.reset();
    if (refusal.cause.find(name) != std::string::npos) refusal.cause = kRedacted;
  }
  detector_set.redact_name(refusal.subject);
  detector_set.redact(refusal.cause);
  if (detector_set.redact(refusal.remedy)) refusal.remedy.clear();
  // The head's scan has redacted a path or a method in which it found something.
  if (record_.path == kRedacted || record_.method == kRedacted ||
      (target_.request != nullptr && !record_.head_is_searched)) {
    refusal.narrowest.reset();
  }
  return refusal;
}

void RequestContext::note_refusal(const Refusal& refusal, bool in_summary) {
  trace(client_.connection, {"refused:", TraceWord::constant(reason_code(refusal.reason))});
  record_.reason = refusal.reason;
  record_.message = refusal.cause;
  record_.rule = refusal.rule;
  record_.is_quiet = refusal.is_quiet;
  // Only a sandbox with a lease gets a summary.
  if (in_summary && !refusal.is_quiet && !client_.sandbox->id.empty())
    client_.sandbox->refusals.add(redacted(refusal));
}

void RequestContext::remark(const std::string& text, bool in_summary) {
  std::string& message = record_.message;
  if (record_.reason != Reason::allowed || message.find(text) != std::string::npos) return;
  message.append(message.empty() ? "" : "; ").append(text);
  if (!in_summary || client_.sandbox->id.empty()) return;
  const std::string& name = host_->text();
  client_.sandbox->refusals.add_remark((record_.name_holds_secret ? redacted_name(name) : name) +
                                       ": " + text);
}

void RequestContext::note_fault(const Fault& fault) {
  if (record_.reason != Reason::allowed || !record_.error_code.empty()) return;
  trace(client_.connection, {"failed:", TraceWord::constant(fault.code)});
  record_.error_code = fault.code;
  record_.message = fault.cause + (record_.message.empty() ? "" : "; ") + record_.message;
}

}  // namespace weir
