#include "audit/record.hpp"

#include <array>
#include <charconv>
#include <ctime>

#include "audit/json_line.hpp"

namespace weir {
namespace {

// No JSON holds this byte.
constexpr std::string_view kPlaceOfNumber = "\x01";

// RFC 3339 in UTC, to the microsecond.
std::string_view timestamp(std::chrono::system_clock::time_point time) {
  thread_local std::time_t formatted_second = -1;
  thread_local std::array<char, 32> text{};
  const auto second = std::chrono::floor<std::chrono::seconds>(time);
  if (const std::time_t now = second.time_since_epoch().count(); now != formatted_second) {
    std::tm parts{};
    if (gmtime_r(&now, &parts) != nullptr &&
        std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%S.000000Z", &parts) > 0) {
      formatted_second = now;
    }
  }
  auto micros = std::chrono::duration_cast<std::chrono::microseconds>(time - second).count();
  for (size_t i = 25; i >= 20; --i, micros /= 10) text[i] = static_cast<char>('0' + (micros % 10));
  return {text.data(), 27};
}

std::string_view event_types(const Record& record) {
  if (!record.reason) return R"(["info"])";
  const bool allowed = record.reason == Reason::allowed;
  switch (record.phase) {
    case Record::Phase::start:
      return allowed ? R"(["connection","allowed","start"])" : R"(["connection","denied","start"])";
    case Record::Phase::end:
      return allowed ? R"(["connection","allowed","end"])" : R"(["connection","denied","end"])";
    case Record::Phase::whole: break;
  }
  return allowed ? R"(["connection","allowed"])" : R"(["connection","denied"])";
}

void write_orchestrator(JsonLine& json, const Workload& workload) {
  // ECS has no field for a service account, and Kubernetes names one in this annotation.
  const std::array annotation = {"kubernetes.io/service-account.name:" + workload.service_account};
  json.open("orchestrator").text("type", "kubernetes").text("namespace", workload.name_space);
  json.open("resource").text("type", workload.pod.empty() ? "" : "pod");
  json.text("name", workload.pod).text("id", workload.pod_uid).texts("annotation", annotation);
  json.close().close();
}

void write_parties(JsonLine& json, const Record& record) {
  const bool is_traffic = record.reason.has_value();
  const Sender& sender = record.sender;
  if (sender.workload != nullptr && !sender.workload->name_space.empty())
    write_orchestrator(json, *sender.workload);
  json.open("container").text("name", sender.container_name).text("id", sender.container_id);
  if (const auto& details = record.details) {
    json.open("image").text("name", details->image).close();
    json.pairs("labels", details->provenance.labels);
  }
  json.close();
  if (record.source) {
    json.open("source").text("ip", record.source->address.text());
    json.nonzero("port", record.source->port);
    if (is_traffic) json.number("bytes", record.source_bytes);
    json.close();
  }
  json.open("destination").text("domain", record.domain);
  if (record.destination_ip) json.text("ip", record.destination_ip->text());
  json.nonzero("port", record.destination_port);
  if (is_traffic) json.number("bytes", record.destination_bytes);
  json.close();
}

void write_protocols(JsonLine& json, const Record& record) {
  if (!record.server_name.empty()) {
    json.open("tls").open("client").text("server_name", record.server_name).close().close();
  }
  if (!record.method.empty() || record.status != 0) {
    json.open("http").open("request").text("method", record.method).close();
    json.open("response").nonzero("status_code", record.status).close().close();
    json.open("url").text("scheme", record.scheme).text("path", record.path);
    json.text("query", record.query).close();
    json.open("user_agent").text("original", record.user_agent).close();
  }
  if (const auto& package = record.package) {
    json.open("package")
        .text("type", names_of(package->type).in_purl)
        .text("name", package->native_name());
    json.text("version", package->version).close();
  }
  const bool has_tokens = record.input_tokens + record.output_tokens > 0;
  if (!record.model.empty() || has_tokens) {
    json.open("gen_ai").open("request").text("model", record.model).close();
    if (has_tokens && record.phase != Record::Phase::start && record.action == "http") {
      json.open("usage").number("input_tokens", record.input_tokens);
      json.number("output_tokens", record.output_tokens).close();
    }
    json.close();
  }
  if (record.action == "dns") {
    json.open("dns").open("question").text("name", record.question_name);
    json.text("type", record.question_type).close();
    json.text("response_code", record.response_code).close();
  }
}

void write_process(JsonLine& json, const EventDetails& details) {
  json.open("host").text("name", details.provenance.machine).close();
  json.open("process").nonempty("args", details.provenance.arguments);
  if (details.exit_code) json.number("exit_code", *details.exit_code);
  json.close();
}

void write_set_up(JsonLine& json, const EventDetails& details) {
  const PolicyOutline& policy = details.policy;
  json.nonempty("mounts", details.provenance.mounts).text("policy_digest", policy.digest);
  json.open("policy").text("file", policy.file).text("agent", policy.agent);
  json.nonempty("rules", policy.rules).nonempty("presets", policy.presets);
  json.nonempty("secrets", policy.secrets).text("min_age", policy.min_age);
  if (policy.report_only) json.raw("report_only", "true");
  if (policy.asks) json.raw("ask", "true");
  json.close();
}

void write_event(JsonLine& json, const Record& record) {
  json.open("event")
      .raw("kind", record.finding ? R"("alert")" : R"("event")")
      .text("action", record.action);
  json.raw("category", record.reason ? R"(["network"])" : R"(["configuration"])");
  json.raw("type", event_types(record)).text("id", record.id);
  if (record.reason) {
    const bool denied = record.reason != Reason::allowed;
    const Reason reason = denied ? *record.reason : record.waived;
    if (reason != Reason::allowed) json.text("reason", reason_code(reason));
    if (record.phase != Record::Phase::start) {
      json.raw("outcome", denied || !record.error_code.empty() ? R"("failure")" : R"("success")");
    }
  }
  json.number("duration", static_cast<uint64_t>(record.duration.count()))
      .raw("sequence", kPlaceOfNumber)
      .close();
}

}  // namespace

void append_unnumbered(std::string& out, const Record& record) {
  JsonLine json(out);
  json.text("@timestamp", timestamp(record.time)).text("message", record.message);
  write_parties(json, record);
  write_protocols(json, record);
  if (record.details) write_process(json, *record.details);
  if (!record.user.empty()) json.open("user").text("name", record.user).close();
  json.open("rule").text("name", record.rule).close();
  if (!record.error_code.empty()) json.open("error").text("code", record.error_code).close();
  write_event(json, record);
  // Left open, for the signature.
  json.raw("ecs", R"({"version":"8.11.0"})").open("weir").number("schema", kLogSchema);
  if (record.reason == Reason::allowed && record.waived != Reason::allowed)
    json.raw("report_only", "true");
  if (record.sender.workload != nullptr) json.text("client", record.sender.workload->client);
  if (record.details) write_set_up(json, *record.details);
  if (record.package) json.text("purl", record.package->purl());
  json.text("cache", record.cache);
  json.text("operation", record.operation);
  if (!record.git_refs.empty()) json.open("git").texts("refs", record.git_refs).close();
  if (record.is_quiet) json.raw("quiet", "true");
  if (const auto& finding = record.finding) {
    json.open("finding").text("detector", finding->detector).text("encoding", finding->encoding);
    json.text("place", finding->place).text("fingerprint", finding->fingerprint).close();
  }

  json.end("\n");
}

void append_numbered(std::string& out, std::string_view unnumbered_line, uint64_t sequence) {
  std::array<char, 20> digits{};
  const size_t place = unnumbered_line.rfind(kPlaceOfNumber[0]);
  out += unnumbered_line.substr(0, place);
  out.append(digits.begin(), std::to_chars(digits.begin(), digits.end(), sequence).ptr);
  out += unnumbered_line.substr(place + 1);
}

Record event_of(std::string_view action, const std::string& user, const std::string& rule,
                std::string message) {
  Record event = life_cycle_event(action, std::move(message));
  event.user = user;
  event.rule = rule;
  return event;
}

Record life_cycle_event(std::string_view action, std::string message) {
  Record event;
  event.time = std::chrono::system_clock::now();
  event.action = action;
  event.message = std::move(message);
  return event;
}

}  // namespace weir
