#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "policy/outline.hpp"
#include "policy/packages/package_rules.hpp"
#include "policy/presets/profile.hpp"
#include "policy/rule_index.hpp"
#include "policy/secret.hpp"
#include "scan/detector_set.hpp"

namespace weir {

class Policy;

// What `weir check` and a policy's own tests ask.
struct Question {
  std::string target{};  // a URL, host:port, or a host
  std::optional<std::string> method{};
  std::optional<IpAddress> resolves_to{};
};

struct PolicyTest {
  std::string place;
  bool expects_allowed;
  Question question{};
};

// A finding that an admin lets pass. It must meet every condition that is set.
struct ScanException {
  std::string detector;
  std::optional<Pattern> value;
  std::vector<Rule> hosts;
};

// A subscription log-in that a secret is taken from.
struct Login {
  std::string agent;
  LoginScheme scheme;
  std::string stand_in;  // for the access token
  bool has_token = false;
  bool is_being_made = false;  // by this sandbox
};

// A policy as it was read, before it is compiled.
struct PolicyDraft {
  std::vector<Rule> rules;
  std::vector<Rule> revoked_rules;  // their constraints go on holding
  Settings settings;
  std::map<std::string, std::string> setting_places;
  std::optional<bool> log_query;
  std::vector<PolicyTest> tests;
  std::optional<bool> quarantines_on_alert;
  bool report_only = false;
  uint64_t ask_seconds = 0;
  bool is_ceiling = false;
  std::shared_ptr<const Policy> ceiling;
  std::vector<Secret> secrets;
  std::vector<NamedPattern> patterns;
  std::vector<ScanException> exceptions;
  PackageRules packages;
  std::vector<Registry> registries;
  std::string agent;
  bool reads_profile = false;
  std::vector<Login> logins;
  PolicyOutline outline;

  struct MissingUrl {
    std::string preset;
    std::string complaint;
  };
  std::vector<MissingUrl> missing_urls;
};

// Immutable once made, so every thread reads it without a lock.
class Policy {
 public:
  explicit Policy(PolicyDraft draft);
  Policy(const Policy&) = delete;
  Policy& operator=(const Policy&) = delete;

  const RuleIndex& allowed() const { return allowed_; }
  const RuleIndex& denied() const { return denied_; }
  // The rules that have constraints, for every method and in any letter case.
  const RuleIndex& constraining() const { return constraining_; }
  const std::deque<Rule>& constraining_rules() const { return constraining_rules_; }
  const std::vector<Rule>& rules() const { return draft_.rules; }
  const Settings& settings() const { return draft_.settings; }
  const std::vector<Secret>& secrets() const { return draft_.secrets; }
  const PackageRules& packages() const { return draft_.packages; }
  // The mirrors that its presets name.
  const std::vector<Registry>& registries() const { return draft_.registries; }
  // The name of its profile; empty if it has none.
  const std::string& agent() const { return draft_.agent; }
  const std::vector<Login>& logins() const { return draft_.logins; }
  const DetectorSet& detector_set() const { return detector_set_; }
  // Never true of the policy's own secrets.
  bool excuses(const Match& match, const Host& host, uint16_t port) const;
  // For a type other than A and AAAA, of a name that is allowed.
  bool answers_dns_type(const Host& host, std::string_view type) const;
  const std::vector<PolicyTest>& tests() const { return draft_.tests; }
  // An organisation's policy, which must allow whatever this one does. Null if there is none.
  // A ceiling may have one too.
  const Policy* ceiling() const { return draft_.ceiling.get(); }
  bool is_ceiling() const { return draft_.is_ceiling; }
  const PolicyOutline& outline() const { return draft_.outline; }
  // How long a request that no rule allows waits for a person; 0 without --ask.
  uint64_t ask_seconds() const { return draft_.ask_seconds; }
  bool quarantines_on_alert() const {
    return draft_.quarantines_on_alert.value_or(false) ||
           (ceiling() != nullptr && ceiling()->quarantines_on_alert());
  }
  bool only_reports() const { return draft_.report_only; }
  bool logs_query() const { return draft_.log_query.value_or(false); }
  bool allows_something() const { return allows_something_; }
  // False if a rule lets a client meet an origin's own certificate.
  bool inspects_all_tls() const;

 private:
  static PolicyDraft with_patterns_of_ceiling(PolicyDraft draft);
  void add_constraints_of(const Rule& rule);

  PolicyDraft draft_;
  DetectorSet detector_set_;
  RuleIndex allowed_;
  RuleIndex denied_;
  std::deque<Rule> constraining_rules_;
  RuleIndex constraining_;
  RuleList with_dns_types_;
  bool allows_something_ = false;
};

}  // namespace weir
