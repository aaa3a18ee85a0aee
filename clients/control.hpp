#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "audit/provenance.hpp"
#include "clients/listening.hpp"
#include "clients/refusal_tally.hpp"
#include "clients/sandbox.hpp"
#include "policy/loading/load.hpp"

namespace weir {

// The messages of the gateway's control socket: one line of JSON each, a reply for each request.

inline constexpr int kControlVersion = 1;

// It lasts until it is released, or until the connection that asked for it closes.
struct Lease {
  std::string name;
  std::string id;
  std::string image;
  IpAddress address;  // on the bridge; with none, the gateway picks one for the log
  PolicySource policy;
  std::vector<StandIn> stand_ins{};
  bool outlives_launcher = false;
  bool is_attached = false;
  // Of the sockets that come with the request. Whoever connects to one is this sandbox.
  std::vector<ListenerRole> listeners{};
  Provenance provenance{};
  bool takes_notices = false;
};

struct ControlRequest {
  enum class Kind : uint8_t {
    lease,
    release,
    list,
    describe,
    reload,
    allow,
    revoke,
    secret,
    redeem,
    rules,
    approve,
    reject,
    quarantine,
    lift_quarantine,
  };
  static constexpr Kind kLastKind = Kind::lift_quarantine;
  Kind kind = Kind::list;
  Lease lease{};          // for a reload, only its policy
  std::string sandbox{};  // a name or the start of an ID; empty for the only one
  std::string user{};
  std::string rule{};  // for `secret`, the name that the log gives it
  uint64_t seconds = 0;
  std::string complaint{};  // why the policy of a reload could not be read, or isolation was lost
  // For `secret`: a source, and its new value; none takes the old one away, and a complaint keeps
  // it. For `redeem`: a log-in's agent, and what to post to its token endpoint.
  std::string source{};
  std::string value{};
  bool by_host = false;  // for `revoke`: every rule on that host, whatever else it says
  // For `approve` and `reject`.
  std::string question{};
  bool once = false;
  bool any_path = false;
  // For `release`: how the sandbox ended. For `quarantine`: why.
  std::string cause{};
  int exit_code = -1;
};

// For a release.
std::string cause_of_exit(int exit_code);

// What the gateway tells the holder of a lease, unasked.
struct Notice {
  enum class Kind : uint8_t { asked, quarantined, released };
  Kind kind = Kind::asked;
  std::string cause{};
  PendingQuestion question{};
};
// Every notice's line starts so, and no reply's does.
inline constexpr std::string_view kNoticeStart = R"({"notice":)";

// By its name, or the start of its ID. An empty word means any.
inline bool means_sandbox(const std::string& word, const std::string& name, const std::string& id) {
  constexpr size_t kMinIdLength = 12;
  return word.empty() || word == name || (word.size() >= kMinIdLength && id.starts_with(word));
}

struct BudgetStatus {
  std::string key;  // as in a policy
  std::string place;
  uint64_t amount = 0;
  uint64_t seconds = 0;  // 0 for the sandbox's life
  uint64_t used = 0;
};

struct RuleStatus {
  std::string action;
  std::string rule;
  std::string place;
  std::vector<std::string> notes{};
};

struct RulesInForce {
  std::string digest;
  std::vector<RuleStatus> rules;
  std::vector<Grant> grants;
  std::vector<std::string> revoked;
  std::vector<std::string> notes;  // on the policy as a whole
};

struct SandboxStatus {
  std::string name;
  std::string id;
  std::string image;
  std::string address;
  uint64_t seconds = 0;
  uint64_t rules = 0;
  uint64_t refused = 0;
  std::string complaint{};  // why its lease is refused
  std::string user{};
  bool is_quarantined = false;
  std::vector<BudgetStatus> budgets{};
  std::vector<PendingQuestion> questions{};
};

struct ControlReply {
  std::string error{};  // empty on success
  RefusalSummary refusals{};
  std::vector<SandboxStatus> sandboxes{};
  PolicySource policy{};  // with its secrets' values left out
  std::string outcome{};
  std::string caveat{};
  std::vector<SandboxStatus> without_lease{};
  unsigned status = 0;   // of a token endpoint
  std::string tokens{};  // its reply; or on release, the LoginTokens that the sandbox earned
  RulesInForce in_force{};
};

// With the line end.
std::string encode(const ControlRequest& request);
std::string encode(const ControlReply& reply);
std::string encode(const PolicySource& source);
std::string encode(const Notice& notice);

// All throw std::runtime_error, also for a message of another version.
ControlRequest decode_request(std::string_view line);
ControlReply decode_reply(std::string_view line);
PolicySource decode_source(std::string_view line);
Notice decode_notice(std::string_view line);

}  // namespace weir
