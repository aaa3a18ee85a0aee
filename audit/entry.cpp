#include "audit/entry.hpp"

#include <simdjson.h>

#include <array>
#include <chrono>
#include <ctime>

#include "base/text.hpp"

namespace weir {
namespace {

using Element = simdjson::simdjson_result<simdjson::dom::element>;

std::string_view text(const Element& value) {
  std::string_view found;
  return value.get(found) == simdjson::SUCCESS ? found : std::string_view();
}

uint64_t number(const Element& value) {
  uint64_t found = 0;
  return value.get(found) == simdjson::SUCCESS ? found : 0;
}

template <class Text>
std::vector<Text> texts(const Element& value) {
  std::vector<Text> found;
  if (simdjson::dom::array items; value.get(items) == simdjson::SUCCESS) {
    for (const simdjson::dom::element item : items) {
      if (std::string_view each; item.get(each) == simdjson::SUCCESS) found.emplace_back(each);
    }
  }
  return found;
}

void read_set_up(const Element& record, Entry& entry) {
  const std::string_view digest = text(record["weir"]["policy_digest"]);
  if (digest.empty()) return;
  entry.image = text(record["container"]["image"]["name"]);
  entry.machine = text(record["host"]["name"]);
  const Element policy = record["weir"]["policy"];
  entry.policy = {std::string(digest),
                  std::string(text(policy["file"])),
                  std::string(text(policy["agent"])),
                  std::string(text(policy["min_age"])),
                  texts<std::string>(policy["rules"]),
                  texts<std::string>(policy["presets"]),
                  texts<std::string>(policy["secrets"]),
                  policy["report_only"].is_bool(),
                  policy["ask"].is_bool()};
}

void read_checkpoint(const Element& checkpoint, Entry& entry) {
  if (const uint64_t first = number(checkpoint["first"]); first != 0) {
    entry.checkpoint = {first, entry.sequence, std::string(text(checkpoint["after"])),
                        std::string(text(checkpoint["digest"])),
                        std::string(text(checkpoint["signature"]))};
  }
}

void read_event(const Element& event, Entry& entry) {
  entry.sequence = number(event["sequence"]);
  entry.duration = number(event["duration"]);
  entry.action = text(event["action"]);
  entry.reason = text(event["reason"]);
  entry.is_alert = text(event["kind"]) == "alert";
  simdjson::dom::array types;
  if (event["type"].get(types) != simdjson::SUCCESS) return;
  for (simdjson::dom::element each : types) {
    const std::string_view type =
        text(Element(std::move(each)));  // NOLINT(performance-move-const-arg): the only constructor
    entry.allowed = entry.allowed || type == "allowed";
    entry.denied = entry.denied || type == "denied";
    entry.is_start = entry.is_start || type == "start";
    entry.is_end = entry.is_end || type == "end";
  }
}

void read_parties(const Element& record, Entry& entry) {
  const Element container = record["container"];
  entry.container_name = text(container["name"]);
  entry.container_id = text(container["id"]);
  // The views show a client of `serve` as a sandbox, and each of its pods as a run of it.
  if (const auto client = text(record["weir"]["client"]);
      entry.container_name.empty() && !client.empty()) {
    entry.container_name = client;
    entry.container_id = text(record["orchestrator"]["resource"]["id"]);
  }
  const Element source = record["source"];
  entry.source_ip = text(source["ip"]);
  entry.source_port = number(source["port"]);
  entry.bytes_out = number(source["bytes"]);
  const Element destination = record["destination"];
  entry.domain = text(destination["domain"]);
  entry.destination_ip = text(destination["ip"]);
  entry.port = number(destination["port"]);
  entry.bytes_in = number(destination["bytes"]);
}

void read_protocols(const Element& record, Entry& entry) {
  const Element http = record["http"];
  entry.method = text(http["request"]["method"]);
  entry.status = number(http["response"]["status_code"]);
  const Element url = record["url"];
  entry.scheme = text(url["scheme"]);
  entry.path = text(url["path"]);
  entry.query = text(url["query"]);
  entry.user_agent = text(record["user_agent"]["original"]);
  const Element dns = record["dns"];
  entry.question_name = text(dns["question"]["name"]);
  entry.question_type = text(dns["question"]["type"]);
  entry.response_code = text(dns["response_code"]);
}

void read_body(const Element& record, Entry& entry) {
  entry.operation = text(record["weir"]["operation"]);
  entry.git_refs = texts<std::string_view>(record["weir"]["git"]["refs"]);
  const Element call = record["gen_ai"];
  entry.model = text(call["request"]["model"]);
  entry.input_tokens = number(call["usage"]["input_tokens"]);
  entry.output_tokens = number(call["usage"]["output_tokens"]);
}

// Takes a separator, if one is given, and so many digits off the text.
std::optional<int> take_number(std::string_view& text, std::string_view separators, size_t digits) {
  const size_t lead = separators.empty() ? 0 : 1;
  if (text.size() < lead + digits ||
      (lead == 1 && separators.find(text[0]) == std::string_view::npos))
    return std::nullopt;
  const auto value = parse_decimal(text.substr(lead, digits));
  if (value) text.remove_prefix(lead + digits);
  return value ? std::optional(static_cast<int>(*value)) : std::nullopt;
}

}  // namespace

struct EntryParser::Json {
  simdjson::dom::parser parser;
  std::string padded;
};

EntryParser::EntryParser() : json_(std::make_unique<Json>()) {}
EntryParser::~EntryParser() = default;

const Entry* EntryParser::parse(std::string_view line) {
  json_->padded.assign(line).append(simdjson::SIMDJSON_PADDING, ' ');
  const Element record = json_->parser.parse(json_->padded.data(), line.size(), false);
  entry_ = {};
  read_event(record["event"], entry_);
  if (entry_.sequence == 0) return nullptr;
  read_parties(record, entry_);
  read_protocols(record, entry_);
  read_body(record, entry_);
  read_set_up(record, entry_);
  read_checkpoint(record["weir"]["checkpoint"], entry_);
  entry_.timestamp = text(record["@timestamp"]);
  entry_.message = text(record["message"]);
  entry_.error = text(record["error"]["code"]);
  entry_.rule = text(record["rule"]["name"]);
  entry_.user = text(record["user"]["name"]);
  entry_.purl = text(record["weir"]["purl"]);
  entry_.is_from_cache = text(record["weir"]["cache"]) == "hit";
  entry_.is_quiet = record["weir"]["quiet"].is_bool();
  const Element finding = record["weir"]["finding"];
  entry_.detector = text(finding["detector"]);
  entry_.encoding = text(finding["encoding"]);
  entry_.place = text(finding["place"]);
  entry_.fingerprint = text(finding["fingerprint"]);
  return &entry_;
}

std::optional<int64_t> parse_time(std::string_view text) {
  using namespace std::chrono;
  const int in_year = take_number(text, "", 4).value_or(0);
  const auto in_month = static_cast<unsigned>(take_number(text, "-", 2).value_or(0));
  const auto in_day = static_cast<unsigned>(take_number(text, "-", 2).value_or(0));
  const year_month_day date{year(in_year), month(in_month), day(in_day)};
  const int hour = take_number(text, "T ", 2).value_or(0);
  const int minute = take_number(text, ":", 2).value_or(0);
  const int second = take_number(text, ":", 2).value_or(0);
  milliseconds time =
      sys_days(date).time_since_epoch() + hours(hour) + minutes(minute) + seconds(second);
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    for (int worth = 100; !text.empty() && is_digit(text[0]); worth /= 10, text.remove_prefix(1)) {
      time += milliseconds(worth * (text[0] - '0'));
    }
  }
  const int towards_utc = text.starts_with('+') ? -1 : 1;
  if (const auto offset = take_number(text, "+-", 2)) {
    time += towards_utc * (hours(*offset) + minutes(take_number(text, ":", 2).value_or(0)));
  }
  if (!date.ok() || hour > 23 || minute > 59 || second > 60 || (!text.empty() && text != "Z"))
    return std::nullopt;
  return time.count();
}

std::string time_text(int64_t milliseconds) {
  const std::time_t seconds = milliseconds / 1000;
  std::tm parts{};
  if (gmtime_r(&seconds, &parts) == nullptr) return "-";
  std::array<char, 40> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%SZ", &parts)};
}

}  // namespace weir
