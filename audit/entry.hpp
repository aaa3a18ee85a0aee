#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "audit/checkpoint.hpp"
#include "policy/outline.hpp"

namespace weir {

// A record as read back from a log. The text is as the file has it, and not yet safe to print.
struct Entry {
  uint64_t sequence = 0;
  std::string_view timestamp;
  uint64_t duration = 0;
  std::string_view action;
  bool allowed = false;
  bool denied = false;
  bool is_start = false;
  bool is_end = false;  // of one that had a start record
  bool is_alert = false;
  bool is_quiet = false;
  std::string_view reason;  // on an allowed record, what --report-only let pass
  std::string_view error;
  std::string_view message;
  std::string_view rule;
  std::string_view user;

  std::string_view container_name;
  std::string_view container_id;
  std::string_view source_ip;
  uint64_t source_port = 0;
  std::string_view domain;
  std::string_view destination_ip;
  uint64_t port = 0;
  uint64_t bytes_out = 0;
  uint64_t bytes_in = 0;

  std::string_view method;
  std::string_view scheme;
  std::string_view path;
  std::string_view query;
  std::string_view user_agent;
  uint64_t status = 0;
  std::string_view purl;
  bool is_from_cache = false;
  std::string_view operation;
  std::vector<std::string_view> git_refs;
  std::string_view model;
  uint64_t input_tokens = 0;
  uint64_t output_tokens = 0;
  std::string_view question_name;
  std::string_view question_type;
  std::string_view response_code;

  std::string_view detector;
  std::string_view encoding;
  std::string_view place;
  std::string_view fingerprint;

  std::string_view image;
  std::string_view machine;
  std::optional<PolicyOutline> policy;
  Checkpoint checkpoint;

  bool is_traffic() const { return allowed || denied; }
  // A redirect counts, since it leads to the file, and so does a copy that the client had.
  bool fetched_a_package() const {
    return !purl.empty() && allowed && !is_start && action == "http" && method != "HEAD" &&
           status >= 200 && status < 400;
  }
  std::string_view sandbox() const { return container_name.empty() ? source_ip : container_name; }
  std::string_view host() const {
    if (!question_name.empty()) return question_name;
    return domain.empty() ? destination_ip : domain;
  }
};

class EntryParser {
 public:
  EntryParser();
  EntryParser(const EntryParser&) = delete;
  EntryParser& operator=(const EntryParser&) = delete;
  ~EntryParser();

  // Null if the line is not a record. Valid until the next call.
  const Entry* parse(std::string_view line);

 private:
  struct Json;
  std::unique_ptr<Json> json_;
  Entry entry_;
};

// RFC 3339, or a date, or a date with hours and minutes, as milliseconds of Unix time. With no
// offset it is UTC.
std::optional<int64_t> parse_time(std::string_view text);
// To the second, in UTC.
std::string time_text(int64_t milliseconds);

}  // namespace weir
