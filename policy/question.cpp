#include "policy/question.hpp"

#include "policy/limits.hpp"
#include "policy/packages/package_decision.hpp"
#include "policy/policy.hpp"
#include "policy/url.hpp"
#include "scan/scanner.hpp"

namespace weir {
namespace {

struct Asked {
  Destination to;
  std::string method;  // empty for a connection
  std::string path;
  std::string query;
};

std::optional<Asked> read(const Question& question) {
  // Clients keep the fragment to themselves.
  std::string text = question.target.substr(0, question.target.find('#'));
  if (text.find(':') != std::string::npos && IpAddress::parse(text)) text = "[" + text + "]";
  if (const auto bare = Authority::parse(text); bare && bare->port && !question.method) {
    return Asked{{bare->host, *bare->port}, {}, {}, {}};
  }
  if (text.find("://") == std::string::npos) text.insert(0, "https://");
  const auto url = Url::parse(text);
  if (!url) return std::nullopt;
  return Asked{{url->authority.host, url->port()},
               to_upper(question.method.value_or("GET")),
               std::string(url->resource.path),
               std::string(url->resource.query.value_or(""))};
}

std::optional<Refusal> find_secret(const Policy& policy, const Verdict& verdict,
                                   const Asked& asked) {
  std::optional<Refusal> refusal;
  const OnMatch take = [&](const Match& match) {
    if (!blocks(treatment(policy, verdict, match, asked.to.host, asked.to.port), match)) return;
    refusal = {Reason::secret_found, asked.to.host.text(),
               "it holds what must not leave: " + match.detector.name};
  };
  const DetectorSet& detector_set = policy.detector_set();
  ScanError error = scan_text(detector_set.detectors(), asked.path + "?" + asked.query, take);
  if (!is_spelled_out(verdict, asked.to.host))
    error = std::max(error, detector_set.scan_name(asked.to.host.spelling(), take));
  if (!refusal && error != ScanError::none && scan_mode(policy, verdict) > ScanMode::alert)
    refusal = {Reason::over_limit, asked.to.host.text(), "it expands past what can be scanned"};
  return refusal;
}

void ask_about_package(const Policy& policy, const PackageRequest& request,
                       const FindAdvisories& find, Ruling& ruling) {
  ruling.refusal = judge_package(policy, request, find);
  if (request.kind != PackageRequest::Kind::file) return;
  ruling.purl = request.package.purl();
  ruling.depends_on_date = needs_date(policy, request.package);
}

}  // namespace

std::string TestResult::asked() const {
  return (test.expects_allowed ? "allow: " : "deny: ") +
         (test.question.method ? *test.question.method + " " : "") + test.question.target;
}

std::string TestResult::outcome() const {
  if (!ruling.refusal)
    return ruling.rule != nullptr ? "allowed by " + ruling.rule->name : "allowed";
  return std::string(reason_code(ruling.refusal->reason)) + ": " + ruling.refusal->cause;
}

bool is_askable(const Question& question) {
  if (is_purl(question.target)) Package::parse(question.target);
  return is_purl(question.target) || read(question).has_value();
}

Ruling ask(const Policy& policy, const Question& question, const FindAdvisories& find) {
  if (is_purl(question.target)) {
    Ruling ruling;
    ask_about_package(policy,
                      {nullptr, PackageRequest::Kind::file, Package::parse(question.target)}, find,
                      ruling);
    return ruling;
  }
  const auto asked = read(question);
  if (!asked)
    return {.refusal =
                Refusal{Reason::bad_request, {}, "this is not a valid URL, host:port or host"}};
  const Request request{asked->method, asked->path, asked->query};
  const Target target =
      asked->method.empty() ? Target::connection(asked->to) : Target::of(asked->to, request);

  Verdict verdict = decide(policy, target);
  Ruling ruling{asked->to.host.text(), verdict.rule, find_secret(policy, verdict, *asked),
                verdict.passage};
  if (ruling.refusal) return ruling;
  const auto& resolved = target.host->address() ? target.host->address() : question.resolves_to;
  const bool passes_the_rules = verdict.allowed();
  if (passes_the_rules && resolved) verdict = decide_address(policy, target, verdict, *resolved);
  ruling.rule = verdict.rule;
  if (verdict.allowed()) {
    ruling.depends_on_body =
        !asked->method.empty() && asked->method != "GET" && asked->method != "HEAD" &&
        (!constraints_on(policy, target).empty() || verdict.only_downloads_lfs());
    const auto package =
        asked->method.empty() ? std::nullopt : read_package_request(policy, asked->to, asked->path);
    if (package) ask_about_package(policy, *package, find, ruling);
    return ruling;
  }
  ruling.refusal = explain(target, verdict, passes_the_rules ? resolved : std::nullopt);
  return ruling;
}

}  // namespace weir
