#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/host.hpp"

namespace weir {

inline constexpr uint16_t kTypeA = 1;
inline constexpr uint16_t kTypeAaaa = 28;
inline constexpr uint32_t kSyntheticTtl = 60;

enum class ResponseCode : uint8_t {
  no_error = 0,
  format_error = 1,
  server_failure = 2,
  no_such_name = 3,
  not_implemented = 4,
  refused = 5,
  bad_version = 16,
};
std::string_view response_code_name(ResponseCode code);

// What a client asked. This is the hot path, so it is read here and not by ldns.
struct Query {
  uint16_t id = 0;
  uint16_t flags = 0;
  // Anything but no_error means that the query cannot be judged, and is the code to answer with.
  ResponseCode fault = ResponseCode::no_error;
  std::string question;      // the section as sent, to be echoed; empty if unreadable
  std::string name;          // lower case, with \DDD for odd bytes
  std::optional<Host> host;  // if the name is one that a rule could match
  uint16_t type = 0;
  std::optional<uint16_t> edns_size;

  size_t udp_limit() const;
};

// Nothing for what must not be answered at all: a response, or less than a header.
std::optional<Query> parse_query(std::string_view message);

struct Reply {
  ResponseCode code = ResponseCode::no_error;
  std::span<const IpAddress> addresses{};
  std::span<const std::string> records{};  // the data of each, for any other type
  uint32_t ttl = 0;
  std::string_view blocked_because{};  // sent as extended error 15 to clients that use EDNS
};

// A reply that would be over `limit` is marked as truncated.
std::string build_reply(const Query& query, const Reply& reply, size_t limit);

}  // namespace weir
