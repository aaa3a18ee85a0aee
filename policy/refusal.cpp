#include "policy/refusal.hpp"

#include <algorithm>
#include <array>

#include "policy/bodies/advice.hpp"
#include "policy/path_set.hpp"

namespace weir {
namespace {

bool on_default_port(const Target& target) {
  return target.port == 0 || target.port == 80 || target.port == 443;
}

std::string short_rule(const Target& target) {
  if (on_default_port(target)) return target.host->text();
  return Destination{*target.host, target.port}.text();
}

std::string allow_flag(const Target& target) {
  const std::string rule = short_rule(target);
  return "--allow " + (rule.starts_with('[') ? "'" + rule + "'" : rule);
}

std::string policy_rule(const Target& target, const std::string& keys) {
  return "{host: " + quote(short_rule(target)) + ", " + keys + "} under allow: in the policy";
}

std::shared_ptr<const Rule> narrowest_rule(const Target& target, const Verdict& verdict) {
  auto rule = std::make_shared<Rule>();
  if (const auto& address = target.host->address()) {
    rule->host = {HostPattern::Kind::network, {}, Network(*address, 128)};
  } else {
    rule->host.name = target.host->text();
  }
  if (target.port != 0) rule->ports = {target.port};
  if (target.request == nullptr) return rule;
  const Request& request = *target.request;
  rule->methods = {std::string(request.method)};
  if (!verdict.overriding_method.empty()) rule->methods.push_back(verdict.overriding_method);
  const auto is_writable = [](const std::string& method) {
    constexpr size_t kMaxLength = 16;
    return method.size() <= kMaxLength && method != "ALL" && method != "ANY" &&
           std::ranges::all_of(method, [](char c) { return c >= 'A' && c <= 'Z'; });
  };
  // Under a rule that names methods, a read has no body.
  const bool reads = request.method == "GET" || request.method == "HEAD";
  if ((reads && request.has_body) || !std::ranges::all_of(rule->methods, is_writable))
    rule->methods.clear();
  rule->websocket = request.websocket;
  PathSet paths;
  paths.add(request.path);
  rule->paths = paths.patterns();
  return rule;
}

std::string hint_about(const Rule* near) {
  if (near != nullptr && near->is_web())
    return "; preset: web leaves out package registries and their files, addresses and local names";
  if (near == nullptr || !near->preset.empty() || near->needs_request()) return {};
  const HostPattern& host = near->host;
  return "; " + host.text() + " at " + near->name + " covers only " +
         (host.kind == HostPattern::Kind::name ? "itself" : "the names below") + ", while ." +
         host.name + " would cover that name and all below it";
}

void explain_request(Refusal& refusal, const Target& target, const Verdict& verdict) {
  if (target.request == nullptr) {
    refusal.cause = "its method and path rules cannot be applied to an unopened tunnel";
    refusal.remedy = allow_flag(target);
    return;
  }
  const Request& request = *target.request;
  const bool overridden = !verdict.overriding_method.empty();
  const std::string_view meant = overridden ? verdict.overriding_method : request.method;
  const std::string method = is_plain_text(meant) ? std::string(meant) : "METHOD";
  const std::string path = is_plain_text(request.path) ? std::string(request.path) : "/PATH";
  refusal.cause = "no rule allows " + method + " " + path + " there";
  if (refusal.reason == Reason::path_not_allowed && !request.query.empty()) {
    refusal.cause += " with this query";
  }
  if (overridden) refusal.cause += ", which the request asks to be taken for";
  refusal.remedy = policy_rule(target, "methods: [" + method + "], paths: [" + quote(path) + "]");
}

// False where a rule for the method and path is narrow enough.
bool advise_a_constraint(Refusal& refusal, const Target& target) {
  if (target.request == nullptr) return false;
  const Request& request = *target.request;
  const std::string place = " under allow: in the policy";
  if (is_for_a_push(request.path, request.query)) {
    refusal.remedy = "the git preset, with url: and push:," + place;
    if (const auto repository = pushed_repository(request.path)) {
      refusal.constrained_rule = rule_for_push({*target.host, target.port}, *repository,
                                               std::array{std::string("agent/**")});
      refusal.remedy = refusal.constrained_rule + place + ", with the branches that may move";
    }
    return true;
  }
  if (request.method != "POST" || !is_graphql_path(request.path)) return false;
  const auto rule_for = [](const std::string& host, std::string_view path) {
    return "{host: " + quote(host) + ", methods: [POST], paths: [" + quote(path) +
           "], graphql: {mutations: []}}";
  };
  const bool is_plain = PathPattern::for_just(request.path).has_value();
  if (is_plain)
    refusal.constrained_rule =
        rule_for(Destination{*target.host, target.port}.text(), request.path);
  refusal.remedy = rule_for(short_rule(target), is_plain ? request.path : "/PATH") + place +
                   ", with any mutations that may pass";
  return true;
}

void explain_address(Refusal& refusal, const Target& target, const IpAddress& address,
                     const ClosedAddresses& closed) {
  if (is_always_closed(address) || closed.contains({address, target.port})) {
    refusal.cause = "it leads to cloud metadata, the gateway or a sandbox, which no rule opens";
    return;
  }
  refusal.cause = "it resolves to " + address.text() + ", which is not a public address";
  refusal.remedy =
      "private_networks: [" + quote(address.text()) + "] to the host's rule in the policy";
}

}  // namespace

Refusal explain(const Target& target, const Verdict& verdict,
                const std::optional<IpAddress>& resolved, const ClosedAddresses& closed) {
  Refusal refusal{verdict.reason, short_rule(target), {}};
  if (verdict.rule != nullptr) refusal.rule = verdict.rule->name;
  const auto& address = resolved ? resolved : target.host->address();
  switch (verdict.reason) {
    case Reason::host_not_allowed:
      refusal.cause = "no rule allows this host" + hint_about(verdict.near_rule);
      if (!address || !(is_always_closed(*address) || closed.contains({*address, target.port}))) {
        refusal.remedy = allow_flag(target);
      }
      break;
    case Reason::port_not_allowed:
      refusal.cause = "no rule allows port " + std::to_string(target.port) + " on this host";
      refusal.remedy = allow_flag(target);
      break;
    case Reason::method_not_allowed:
    case Reason::path_not_allowed: explain_request(refusal, target, verdict); break;
    case Reason::body_not_allowed:
      refusal.cause = "under a rule that names methods, GET and HEAD carry no body";
      if (target.request->websocket)
        refusal.cause = "a rule that names methods opens no WebSocket without websocket: true";
      refusal.remedy = narrowest_rule(target, verdict)->text() + " under allow: in the policy";
      break;
    case Reason::deny_rule:
      refusal.cause = "a deny rule applies, and deny always wins";
      refusal.is_quiet = verdict.rule->quiet;
      break;
    case Reason::private_address:
      explain_address(refusal, target, address.value_or(IpAddress()), closed);
      break;
    case Reason::bad_request:
      refusal.cause = "where a path rule applies, the path cannot hold dot segments or NUL";
      break;
    default: break;
  }
  if (verdict.by_ceiling) {
    refusal.cause = "under the gateway's ceiling, " + refusal.cause;
    refusal.remedy.clear();
    if (refusal.rule.empty()) refusal.rule = "ceiling";
  }
  if (refusal.remedy.empty() || verdict.reason == Reason::private_address) return refusal;
  if (!advise_a_constraint(refusal, target)) refusal.narrowest = narrowest_rule(target, verdict);
  return refusal;
}

std::string as_argument(const Rule& rule) {
  std::string text = rule.text();
  if (text.starts_with('{')) {
    if (rule.needs_request() || rule.raw_tcp || rule.ports.size() != 1) return "'" + text + "'";
    const std::string where = Destination{*rule.host.sample(), rule.ports[0]}.text();
    return where.starts_with('[') ? "'" + where + "'" : where;
  }
  return text;
}

std::string flag_advice(const Rule& narrowest, const std::string& remedy) {
  const bool offers_the_host = narrowest.needs_request() && remedy.starts_with("--allow");
  return "--allow " + as_argument(narrowest) +
         (offers_the_host ? " (or for the whole host, " + remedy + ")" : "");
}

}  // namespace weir
