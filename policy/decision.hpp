#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "base/host.hpp"
#include "policy/address_class.hpp"
#include "policy/policy.hpp"
#include "policy/reason.hpp"

namespace weir {

struct Request {
  std::string_view method;
  std::string_view path;
  std::string_view query;
  bool has_body = false;
  bool websocket = false;
  std::vector<std::string> overriding_methods{};  // from its fields
};

// How the policy wants a connection carried, from the strictest.
enum class Passage : uint8_t {
  inspected,    // HTTP, or TLS that names the host
  passthrough,  // the same, but TLS is never opened
  raw,          // any bytes
};

// What a sandbox asks for. It borrows the host and the request.
struct Target {
  enum class Kind : uint8_t {
    lookup,      // a DNS question: could any connection to the name be allowed?
    connection,  // its requests will each be judged
    tunnel,      // its bytes will pass unread
    request,
  };

  static Target lookup(const Host& host) { return {Kind::lookup, &host, 0, nullptr}; }
  static Target connection(const Destination& to) {
    return {Kind::connection, &to.host, to.port, nullptr};
  }
  static Target tunnel(const Destination& to) { return {Kind::tunnel, &to.host, to.port, nullptr}; }
  static Target of(const Destination& to, const Request& request) {
    return {Kind::request, &to.host, to.port, &request};
  }

  Kind kind;
  const Host* host;
  uint16_t port;
  const Request* request;
  // Set where a person has approved this one attempt. It stands for an allow rule, and no more.
  std::optional<Passage> approved{};
};

// Port 80 carries plain HTTP, which is read whatever `inspect` says.
constexpr bool is_read(Passage passage, uint16_t port) {
  return passage == Passage::inspected || (passage == Passage::passthrough && port == 80);
}

struct Verdict {
  Reason reason = Reason::host_not_allowed;
  const Rule* rule = nullptr;  // null when nothing matched
  Passage passage = Passage::inspected;
  RuleList matched{};               // every allow rule that admits the target
  std::string overriding_method{};  // set where that, and not the request's own, was refused
  std::vector<RuleList> matched_in_ceilings{};  // for each, from the lowest
  const Rule* near_rule = nullptr;              // for a host that no rule names
  bool by_ceiling = false;                      // it was the ceiling that refused
  Reason waived = Reason::allowed;              // what --report-only or a person let pass

  bool allowed() const { return reason == Reason::allowed; }
  // Whether the policy, or its ceiling, admits it only through the web preset.
  bool is_by_web() const;
  // The same, for the rule that lets Git LFS download.
  bool only_downloads_lfs() const;

  // None, for a target that a ceiling has refused.
  const RuleList& matched_in_ceiling(size_t level) const;
  // Whether the test holds for the rules that matched in the policy, or in any one ceiling.
  template <class Test>
  bool in_any_policy(Test test) const {
    return test(matched) || std::ranges::any_of(matched_in_ceilings, test);
  }
};

// The one decision behind every way in. An address that it allows is still subject to
// decide_address, which knows the gateway.
[[nodiscard]] Verdict decide(const Policy& policy, const Target& target);

// The rules of the policy and of its ceiling whose constraints hold for a request.
RuleList constraints_on(const Policy& policy, const Target& target);

// Whether a target that `allowed` admitted may be reached at this address.
[[nodiscard]] Verdict decide_address(const Policy& policy, const Target& target,
                                     const Verdict& allowed, const IpAddress& address,
                                     const ClosedAddresses& closed = {});

}  // namespace weir
