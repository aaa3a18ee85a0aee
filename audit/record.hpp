#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "audit/provenance.hpp"
#include "base/address.hpp"
#include "policy/outline.hpp"
#include "policy/packages/package.hpp"
#include "policy/reason.hpp"
#include "scan/finding.hpp"

namespace weir {

inline constexpr int kLogSchema = 1;

// What only a few life-cycle events have. All of it is already redacted.
struct EventDetails {
  std::string image{};
  Provenance provenance{};
  PolicyOutline policy{};
  std::optional<uint64_t> exit_code{};
};

// A client of `serve --clients`. All but its name are for a service account's, and the pod is
// known only from a token that is bound to one.
struct Workload {
  std::string client{};
  std::string name_space{};
  std::string service_account{};
  std::string pod{};
  std::string pod_uid{};
};

// Borrowed from the sandbox, which outlives its records.
struct Sender {
  std::string_view container_name{};
  std::string_view container_id{};
  const Workload* workload = nullptr;
};

// One line of the request log. docs/log.md describes each field; empty ones are left out.
struct Record {
  enum class Phase : uint8_t { whole, start, end };

  std::chrono::system_clock::time_point time;
  std::chrono::nanoseconds duration{};
  std::string_view action;          // static text: http, tunnel, dns, or a life-cycle event
  std::optional<Reason> reason;     // none for a life-cycle event
  Reason waived = Reason::allowed;  // what --report-only let pass
  bool is_quiet = false;            // refused by a quiet deny rule
  Phase phase = Phase::whole;
  std::string id;  // joins a start record to its end, or a question to its answer
  std::string rule;
  std::string message;
  std::string user;                // who started the sandbox, or changed its rules
  std::string_view error_code;     // static text: the fault that ended an allowed attempt
  std::optional<Finding> finding;  // makes it an alert

  Sender sender;
  std::optional<Endpoint> source;
  std::string domain;
  std::optional<IpAddress> destination_ip;
  uint16_t destination_port = 0;
  std::string server_name;
  uint64_t source_bytes = 0;
  uint64_t destination_bytes = 0;

  std::string method;
  std::string_view scheme;  // static text
  std::string path;
  std::string query;  // already masked
  std::string user_agent;
  unsigned status = 0;

  std::optional<Package> package;  // whose file was asked for
  std::string_view cache;          // static text
  // These three are already redacted.
  std::vector<std::string> git_refs;
  std::string operation;
  std::string model;
  uint64_t input_tokens = 0;
  uint64_t output_tokens = 0;

  std::string question_name;
  std::string question_type;
  std::string_view response_code;  // static text

  std::shared_ptr<const EventDetails> details;
};

Record life_cycle_event(std::string_view action, std::string message);
// One that a person has brought about.
Record event_of(std::string_view action, const std::string& user, const std::string& rule,
                std::string message);

// Appends the record as a line of JSON that still lacks its number and its signature. The writer
// adds those, so that workers need no shared counter.
void append_unnumbered(std::string& out, const Record& record);
void append_numbered(std::string& out, std::string_view unnumbered_line, uint64_t sequence);

}  // namespace weir
