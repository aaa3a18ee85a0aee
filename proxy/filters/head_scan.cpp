#include "proxy/filters/head_scan.hpp"

#include <algorithm>
#include <array>

#include "proxy/forwarding.hpp"
#include "scan/clean_fields.hpp"
#include "scan/scanner.hpp"

namespace weir {
namespace {

// A foreign credential is one finding, whatever its format.
OnMatch reporter(RequestContext& context, std::string_view place, bool has_foreign_credential) {
  return [&context, place, has_foreign_credential](const Match& match) {
    if (!has_foreign_credential || match.detector.secret != nullptr)
      context.findings().add(match, place);
  };
}

}  // namespace

Step HeadScanFilter::on_request_head(RequestContext& context, RequestHead& /*head*/) {
  if (!run_job(job_, [&] { return scan(context); })) return Pause();
  return step_of(context.findings().refusal());
}

Job HeadScanFilter::scan(RequestContext& context) {
  std::optional<HostSecrets::Foreign> foreign;
  if (!request_.secrets.empty() && !request_.is_refused)
    foreign = request_.secrets.find_foreign(request_.head);
  const DetectorSet& detector_set = context.policy().detector_set();
  CleanFields* const clean = request_.clean_fields;
  const Fields& all = request_.head.fields;
  const Fields unknown = clean != nullptr ? clean->unknown_of(all, detector_set) : all;
  Fields suspects;
  bool is_suspect = false;
  co_await scan_as_one(context, unknown, is_suspect);
  if (is_suspect) co_await scan_each_part(context, unknown, foreign.has_value(), suspects);
  if (clean != nullptr && unknown.size() > suspects.size())
    clean->remember(all, suspects, detector_set);
  Findings& findings = context.findings();
  if (foreign && !findings.refusal())
    findings.add_foreign_credential(foreign->value, foreign->place, foreign->advice);

  OpenRecord& record = context.record();
  // Connection: may have named the field, which was then removed unscanned.
  if (!request_.head.fields.find("user-agent")) record.user_agent.clear();
  if (is_suspect || request_.is_refused || findings.refusal() || record.name_holds_secret) {
    co_await record_redacted(context, is_suspect);
  } else {
    record.path = request_.facts.path;
    record.query = shown_query(context);
  }
  if (foreign && foreign->place == "path") record.path = kRedacted;
  record.is_suspect = is_suspect;
  record.head_is_searched = true;
}

// One scan of it all is cheaper than one of each part, and nearly always finds nothing.
Job HeadScanFilter::scan_as_one(RequestContext& context, const Fields& fields, bool& is_suspect) {
  const RequestHead& head = request_.head;
  std::string text;
  text.reserve(head.method.size() + 1 + head.target.size() + fields.bytes());
  text.append(head.method).append(1, ';').append(head.target);
  for (const Fields::Field field : fields)
    text.append(1, ';').append(field.name).append(1, ';').append(field.value);

  const DetectorSet& detector_set = context.policy().detector_set();
  const OnMatch note = [&](const Match&) { is_suspect = true; };
  auto allowance = ScanAllowance::for_text(context.cpu(), text.size());
  for (const Fields::Field field : fields) {
    if (field.name.size() >= detector_set.detectors().shortest())
      co_await detector_set.scan_name(field.name, note, allowance);
  }
  co_await scan_text(detector_set.detectors(), text, note, allowance);
  is_suspect = is_suspect || allowance.error != ScanError::none;
}

Job HeadScanFilter::scan_each_part(RequestContext& context, const Fields& fields,
                                   bool has_foreign_credential, Fields& suspects) {
  const RequestHead& head = request_.head;
  const std::array<std::pair<std::string_view, std::string_view>, 4> parts = {
      {{"method", head.method},
       {"path", request_.facts.path},
       {"query", request_.facts.query},
       {"url", head.target}}};
  auto allowance = ScanAllowance::for_text(
      context.cpu(), head.method.size() + (2 * head.target.size()) + head.fields.bytes());
  for (const auto& part : parts) {
    const OnMatch usual = reporter(context, part.first, has_foreign_credential);
    const OnMatch report = [&](const Match& match) {
      if (part.first == "path" || !is_key_of_its_query(match)) usual(match);
    };
    co_await scan_text(context.policy().detector_set().detectors(), part.second, report, allowance);
    context.findings().add(std::exchange(allowance.error, {}), part.first);
  }
  for (const Fields::Field field : fields) {
    bool is_suspect = false;
    co_await scan_field(context, field, has_foreign_credential, allowance, is_suspect);
    if (is_suspect) suspects.add(field.name, field.value);
  }
}

Job HeadScanFilter::scan_field(RequestContext& context, Fields::Field field,
                               bool has_foreign_credential, ScanAllowance& allowance,
                               bool& is_suspect) {
  co_await YieldPoint(context.cpu());
  const DetectorSet& detector_set = context.policy().detector_set();
  const std::string place = header_place(field.name, detector_set);
  OnMatch report = reporter(context, place, false);
  // Also for what is let pass here, since the next request may go to another host.
  const OnMatch note = [&](const Match& match) {
    is_suspect = true;
    report(match);
  };
  // HTTP/2 puts a field's name in lower case.
  co_await detector_set.scan_name(field.name, note, allowance);

  report = reporter(context, place, has_foreign_credential);
  if (request_.secrets.carries_credentials(field.name)) {
    report = [&](const Match& match) {
      if (!is_at_its_host(context, match.detector, field.name))
        context.findings().add(match, place);
    };
  }
  co_await scan_text(detector_set.detectors(), field.value, note, allowance);
  is_suspect = is_suspect || allowance.error != ScanError::none;
  context.findings().add(std::exchange(allowance.error, {}), place);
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
Job HeadScanFilter::record_redacted(RequestContext& context, bool is_suspect) {
  const DetectorSet& detector_set = context.policy().detector_set();
  OpenRecord& record = context.record();
  std::string method = request_.head.method;
  std::string path(request_.facts.path);
  std::string query = shown_query(context);
  std::string user_agent(request_.head.fields.find("user-agent").value_or(""));
  bool found = false;
  // Masking could leave a part of a value that is only known as a whole.
  if (is_suspect && !query.empty())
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
