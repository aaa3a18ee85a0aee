#include "clients/control.hpp"

#include <csignal>

#include <nlohmann/json.hpp>

namespace weir {

using Json = nlohmann::json;

// NOLINTBEGIN(misc-use-internal-linkage): the JSON library finds these by argument look-up.
void to_json(Json& out, const IpAddress& address) { out = address.text(); }
void from_json(const Json& in, IpAddress& address) {
  address = Network::parse(in.get<std::string>()).base();
}
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(IncludedFile, identity, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Grant, rule, user, ends_at)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(PolicySource, file_name, file_text, allow_flags,
                                                preset_flags, found_urls, secret_flags,
                                                secret_values, folder, includes, report_only,
                                                is_ceiling, grants, revoked, agent, stores_login,
                                                min_age, ask_seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Provenance, user, machine, arguments, mounts,
                                                labels)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StandIn, on_bridge, real)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Lease, name, id, image, address, policy, stand_ins,
                                                outlives_launcher, is_attached, listeners,
                                                provenance, takes_notices)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ControlRequest, kind, lease, sandbox, user, rule,
                                                seconds, complaint, source, value, by_host,
                                                question, once, any_path, cause, exit_code)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(PendingQuestion, id, sandbox, sandbox_id, host,
                                                request, rule, wider_rule, may_be_once, warnings,
                                                asked_at, count, waiting)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Notice, kind, cause, question)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BudgetStatus, key, place, amount, seconds, used)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RuleStatus, action, rule, place, notes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RulesInForce, digest, rules, grants, revoked, notes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RefusalSummary::Line, subject, reason, advice, count)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RefusalSummary::Alert, detector, place, host, has_left, count)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RefusalSummary::Remark, text, count)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(RefusalSummary, lines, total, alerts, total_alerts,
                                                remarks)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(SandboxStatus, name, id, image, address, seconds,
                                                rules, refused, complaint, user, is_quarantined,
                                                budgets, questions)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ControlReply, error, refusals, sandboxes, policy,
                                                outcome, caveat, without_lease, status, tokens,
                                                in_force)
// NOLINTEND(misc-use-internal-linkage)

namespace {

std::string to_line(Json message) {
  message["version"] = kControlVersion;
  return message.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

template <class Message>
Message from_line(std::string_view line) {
  try {
    const Json message = Json::parse(line);
    if (message.at("version") != kControlVersion) {
      throw std::runtime_error("the gateway is of another version of weir; run weir down first");
    }
    if constexpr (std::is_same_v<Message, ControlRequest>) {
      // Any number would convert, and could come out as another verb.
      const Json& kind = message.at("kind");
      if (!kind.is_number_unsigned() ||
          kind.get<uint64_t>() > static_cast<uint64_t>(ControlRequest::kLastKind))
        throw std::runtime_error(
            "the gateway does not know this request, so it may be of an older weir; run weir up");
    }
    return message.get<Message>();
  } catch (const Json::exception&) {
    // A lease holds the secrets' values.
    throw std::runtime_error("not a control message: " + quote(line.substr(0, line.find('{'))));
  }
}

}  // namespace

std::string cause_of_exit(int exit_code) {
  const int signal = exit_code - 128;
  return "the agent exited with " + std::to_string(exit_code) +
         (signal > 0 && signal < NSIG ? ", as after signal " + std::to_string(signal) : "");
}

std::string encode(const ControlRequest& request) { return to_line(request); }
std::string encode(const ControlReply& reply) { return to_line(reply); }
ControlRequest decode_request(std::string_view line) { return from_line<ControlRequest>(line); }
ControlReply decode_reply(std::string_view line) { return from_line<ControlReply>(line); }

std::string encode(const PolicySource& source) { return to_line(source); }
PolicySource decode_source(std::string_view line) { return from_line<PolicySource>(line); }

// "notice" sorts before "version", so it comes first.
std::string encode(const Notice& notice) { return to_line({{"notice", notice}}); }
Notice decode_notice(std::string_view line) { return from_line<Json>(line).at("notice"); }

}  // namespace weir
