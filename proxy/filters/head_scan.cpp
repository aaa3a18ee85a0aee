#include "proxy/filters/head_scan.hpp"

#include <algorithm>
#include <array>

#include "proxy/forwarding.hpp"
#include "scan/clean_fields.hpp"
#include "scan/scanner.hpp"

namespace weir {

Step HeadScanFilter::on_request_head(RequestContext& context, RequestHead& /*head*/) {
  if (!run_job(job_, [&] { return scan(context); })) return Pause();
  return step_of(context.findings().refusal());
}

Job HeadScanFilter::scan(RequestContext& context) {
  std::optional<HostSecrets::Foreign> foreign;
  if (!request_.secrets.empty() && !request_.is_refused)
    foreign = request_.secrets.find_foreign(request_.head);
  has_foreign_credential_ = foreign.has_value();
  const RequestHead& head = request_.head;
  auto allowance = ScanAllowance::for_text(
      context.cpu(), head.method.size() + (2 * head.target.size()) + head.fields.bytes());
  co_await scan_request_line(context, allowance);
  co_await scan_fields(context, allowance);
  const bool is_suspect = suspicions_ > 0;
  Findings& findings = context.findings();
  if (foreign && !findings.refusal())
    findings.add_foreign_credential(foreign->value, foreign->place, foreign->advice);

  OpenRecord& record = context.record();
  // Connection: may have named the field, which was then removed unscanned.
  if (!request_.head.fields.find("user-agent")) record.user_agent.clear();
  if (is_suspect || request_.is_refused || findings.refusal() || record.name_holds_secret) {
    co_await record_redacted(context);
  } else {
    record.path = request_.facts.path;
    record.query = shown_query(context);
  }
  if (foreign && foreign->place == "path") record.path = kRedacted;
  record.is_suspect = is_suspect;
  record.head_is_searched = true;
}

// A foreign credential is one finding, whatever its format.
void HeadScanFilter::report(RequestContext& context, const Match& match,
                            std::string_view place) const {
  if (!has_foreign_credential_ || match.detector.secret != nullptr)
    context.findings().add(match, place);
}

void HeadScanFilter::report_error(RequestContext& context, ScanAllowance& allowance,
                                  std::string_view place) {
  ++suspicions_;
  context.findings().add(std::exchange(allowance.error, {}), place);
}

Job HeadScanFilter::scan_request_line(RequestContext& context, ScanAllowance& allowance) {
  const Detectors& detectors = context.policy().detector_set().detectors();
  const RequestHead& head = request_.head;
  const std::string_view path = request_.facts.path;
  const std::array<std::pair<std::string_view, std::string_view>, 4> parts = {
      {{"method", head.method},
       {"path", path},
       {"query", request_.facts.query},
       {"url", head.target == path ? "" : std::string_view(head.target)}}};
  for (const auto& part : parts) {
    if (part.second.size() < detectors.shortest()) continue;
    const OnMatch note = [&](const Match& match) {
      ++suspicions_;
      if (part.first == "path" || !is_key_of_its_query(match)) report(context, match, part.first);
    };
    co_await scan_text(detectors, part.second, note, allowance);
    if (allowance.error != ScanError::none) report_error(context, allowance, part.first);
  }
}

// Each by itself, so that none can make another look harmless.
Job HeadScanFilter::scan_fields(RequestContext& context, ScanAllowance& allowance) {
  const DetectorSet& detector_set = context.policy().detector_set();
  CleanFields of_no_connection;
  CleanFields& clean = request_.clean_fields != nullptr ? *request_.clean_fields : of_no_connection;
  // Also those that are let pass here, since the next request may go to another host.
  Fields suspects;
  bool has_news = false;
  for (const Fields::Field field : request_.head.fields) {
    if (clean.includes(field, detector_set)) continue;
    const size_t before = suspicions_;
    co_await scan_field(context, field, allowance);
    if (suspicions_ > before) suspects.add(field.name, field.value);
    has_news = has_news || suspicions_ == before;
  }
  if (has_news) clean.remember(request_.head.fields, suspects, detector_set);
}

Job HeadScanFilter::scan_field(RequestContext& context, Fields::Field field,
                               ScanAllowance& allowance) {
  const DetectorSet& detector_set = context.policy().detector_set();
  std::string named;
  // Only for a finding, since to name a place scans the name again.
  const std::function<std::string_view()> place = [&]() -> std::string_view {
    if (named.empty()) named = header_place(field.name, detector_set);
    return named;
  };
  const OnMatch in_name = [&](const Match& match) {
    ++suspicions_;
    context.findings().add(match, place());
  };
  // HTTP/2 puts a field's name in lower case.
  co_await detector_set.scan_name(field.name, in_name, allowance);

  const OnMatch in_value = [&](const Match& match) {
    ++suspicions_;
    if (!request_.secrets.carries_credentials(field.name)) {
      report(context, match, place());
    } else if (!is_at_its_host(context, match.detector, field.name)) {
      context.findings().add(match, place());
    }
  };
  co_await scan_text(detector_set.detectors(), field.value, in_value, allowance);
  if (allowance.error != ScanError::none) report_error(context, allowance, place());
}

// A second copy could stand where the host stores it.
bool HeadScanFilter::is_key_of_its_query(const Match& match) const {
  const TokenFormat* format = match.detector.format;
  if (format == nullptr || (!match.encoding.empty() && match.encoding != "percent") ||
      !is_at_home_in_query(*format, request_.addressing.destination.host))
    return false;
  const std::string target = percent_decoded(request_.head.target);
  return target.find(match.value) == target.rfind(match.value) &&
         std::ranges::count(credential_parameters(request_.facts.query), match.value,
                            &QueryValue::value) > 0;
}

bool HeadScanFilter::is_at_its_host(const RequestContext& context, const Detector& detector,
                                    std::string_view field_name) const {
  if (detector.secret != nullptr)
    return request_.secrets.is_the_way_of(*detector.secret, field_name);
  // Where the host has a secret, the search for foreign credentials has judged the field.
  if (!request_.secrets.empty() && context.verdict().allowed()) return true;
  if (detector.format == nullptr) return false;
  const Host& host = request_.addressing.destination.host;
  return is_at_home(*detector.format, host, {}) ||
         std::ranges::any_of(context.verdict().matched, [&](const Rule* rule) {
           return is_at_home(*detector.format, host, rule->preset);
         });
}

std::string HeadScanFilter::shown_query(const RequestContext& context) const {
  const std::string_view query = request_.facts.query;
  if (query.empty()) return {};
  if (context.policy().logs_query() &&
      (request_.secrets.empty() || request_.secrets.parameters_in(query).empty()))
    return std::string(query);
  const Rule* rule = context.verdict().rule;
  return masked_query(query,
                      rule != nullptr ? std::span(rule->query) : std::span<const QueryCondition>());
}

// On copies, since the record may be written at any time.
Job HeadScanFilter::record_redacted(RequestContext& context) {
  const DetectorSet& detector_set = context.policy().detector_set();
  OpenRecord& record = context.record();
  std::string method = request_.head.method;
  std::string path(request_.facts.path);
  std::string query = shown_query(context);
  std::string user_agent(request_.head.fields.find("user-agent").value_or(""));
  bool found = false;
  // Masking could leave a part of a value that is only known as a whole.
  if (suspicions_ > 0 && !query.empty())
    co_await detector_set.search(request_.addressing.target, context.cpu(), found);
  if (found) {
    co_await detector_set.search(request_.facts.query, context.cpu(), found);
    if (!found) path = kRedacted;
    query = kRedacted;
  }
  const std::array texts = {&method, &path, &query, &user_agent};
  for (std::string* text : texts) {
    co_await detector_set.search(*text, context.cpu(), found);
    if (found) *text = kRedacted;
  }
  record.method = std::move(method);
  record.path = std::move(path);
  record.query = std::move(query);
  record.user_agent = std::move(user_agent);
}

}  // namespace weir
