#pragma once

#include <cstdint>
#include <string_view>

namespace weir {

enum class Reason : uint8_t {
  allowed,
  host_not_allowed,
  port_not_allowed,
  method_not_allowed,
  path_not_allowed,
  body_not_allowed,
  deny_rule,
  private_address,
  name_mismatch,
  secret_found,
  foreign_credential,
  over_budget,
  bad_request,
  over_limit,
  log_unavailable,
  package_denied,
  package_too_new,
  package_malicious,
  ref_not_allowed,
  operation_not_allowed,
  remote_tool,
  model_not_allowed,
  quarantined,
  unknown_client,
};

// The code that clients, `weir check` and the log show.
constexpr std::string_view reason_code(Reason reason) {
  switch (reason) {
    case Reason::allowed: return "allowed";
    case Reason::host_not_allowed: return "host_not_allowed";
    case Reason::port_not_allowed: return "port_not_allowed";
    case Reason::method_not_allowed: return "method_not_allowed";
    case Reason::path_not_allowed: return "path_not_allowed";
    case Reason::body_not_allowed: return "body_not_allowed";
    case Reason::deny_rule: return "deny_rule";
    case Reason::private_address: return "private_address";
    case Reason::name_mismatch: return "name_mismatch";
    case Reason::secret_found: return "secret_found";
    case Reason::foreign_credential: return "foreign_credential";
    case Reason::over_budget: return "over_budget";
    case Reason::bad_request: return "bad_request";
    case Reason::over_limit: return "over_limit";
    case Reason::log_unavailable: return "log_unavailable";
    case Reason::package_denied: return "package_denied";
    case Reason::package_too_new: return "package_too_new";
    case Reason::package_malicious: return "package_malicious";
    case Reason::ref_not_allowed: return "ref_not_allowed";
    case Reason::operation_not_allowed: return "operation_not_allowed";
    case Reason::remote_tool: return "remote_tool";
    case Reason::model_not_allowed: return "model_not_allowed";
    case Reason::quarantined: return "quarantined";
    case Reason::unknown_client: return "unknown_client";
  }
  return {};
}

// Whether one more allow rule would lift it. None lifts a constraint.
constexpr bool is_for_lack_of_a_rule(Reason reason) {
  return reason >= Reason::host_not_allowed && reason <= Reason::body_not_allowed;
}

constexpr size_t reason_count() {
  size_t count = 0;
  while (!reason_code(static_cast<Reason>(count)).empty()) ++count;
  return count;
}

constexpr bool is_for_lack_of_a_rule(std::string_view code) {
  for (size_t i = 0; i < reason_count(); ++i) {
    const auto reason = static_cast<Reason>(i);
    if (reason_code(reason) == code) return is_for_lack_of_a_rule(reason);
  }
  return false;
}

}  // namespace weir
