#include "dns/exchange.hpp"

#include <algorithm>

#include "policy/refusal.hpp"

namespace weir {
namespace {

bool asks_for_address(const Query& query) {
  return query.type == kTypeA || query.type == kTypeAaaa;
}

}  // namespace

DnsExchange::DnsExchange(const DnsContext& dns, Task& owner, Client client,
                         std::string_view message, Transport transport)
    : dns_(dns),
      transport_(transport),
      context_(dns, std::move(client), "dns"),
      record_(context_.record()) {
  record_.source_bytes = message.size();
  auto query = parse_query(message);
  if (!query) {
    record_.reason = Reason::bad_request;
    record_.message = "this is not a DNS query";
    reply_ = "";
    return;
  }
  query_ = std::move(*query);
  record_.question_name = query_.name;
  if (!query_.question.empty()) record_.question_type = type_name(query_.type);
  if (query_.host) record_.domain = query_.host->text();
  judge(owner);
}

void DnsExchange::judge(Task& owner) {
  if (!dns_.recorder.available()) {
    refuse({Reason::log_unavailable, query_.name, "the request log cannot be written"},
           ResponseCode::server_failure);
    return;
  }
  if (query_.fault != ResponseCode::no_error) {
    refuse({Reason::bad_request, query_.name, "this is not a plain DNS query"}, query_.fault);
    return;
  }
  if (!query_.host) {
    // With its escapes and in lower case, such a name could hide a secret from the scanner.
    constexpr size_t kMaxShownLength = 40;
    if (query_.name.size() > kMaxShownLength)
      record_.question_name = query_.name = redacted_name(query_.name);
    refuse({Reason::host_not_allowed, query_.name, "this is not a host name"},
           ResponseCode::no_such_name);
    return;
  }
  const Host& name = *query_.host;
  const auto refusal = context_.judge(Target::lookup(name));
  const auto& synthetic = context_.client().sandbox->synthetic;
  if (refusal && asks_for_address(query_) && synthetic && context_.may_ask(*refusal) &&
      (query_.type != kTypeA || synthetic->has_room_for_stranger(name))) {
    await_its_request(name, *refusal);
  } else if (refusal) {
    refuse(*refusal, refusal->reason == Reason::log_unavailable ? ResponseCode::server_failure
                                                                : ResponseCode::no_such_name);
  } else if (!dns_.limiter.admits_query(context_.client().id, dns_.loop.now())) {
    refuse_excess(dns_.limiter.too_fast());
  } else if (!asks_for_address(query_) &&
             !context_.rules().answers_dns_type(name, record_.question_type)) {
    withhold();
  } else if (asks_for_address(query_) && context_.client().has_synthetic_addresses()) {
    answer_synthetically(name);
  } else {
    look_up(name, owner);
  }
}

// The name goes nowhere, and only with an address can a client get as far as a request.
void DnsExchange::await_its_request(const Host& name, Refusal refusal) {
  if (!dns_.limiter.admits_query(context_.client().id, dns_.loop.now())) {
    refuse_excess(dns_.limiter.too_fast());
    return;
  }
  refusal.cause += "; under --ask it gets a synthetic address, and was not looked up";
  context_.note_refusal(refusal, false);
  answer_synthetically(name);
}

void DnsExchange::withhold() {
  const std::string& type = record_.question_type;
  const bool has_remedy = std::ranges::count(kOtherDnsTypes, type) > 0;
  // apt asks for _http._tcp unprompted, and does without.
  context_.remark(
      "its " + type + " records were withheld, and the answer left empty" +
          (has_remedy ? "; dns_types: [" + type + "] on the rule lets them through" : ""),
      has_remedy && !query_.name.starts_with("_http"));
  answer({});
}

void DnsExchange::look_up(const Host& name, Task& owner) {
  Limiter& limiter = dns_.limiter;

  place_ = context_.acquire(Limiter::Kind::waiting_query);
  if (place_.excess() > 0 && !dns_.resolver.knows(name, query_.type)) {
    refuse_excess(limiter.too_many(Limiter::Kind::waiting_query));
  } else {
    lookup_ =
        dns_.resolver.look_up(name, query_.type, owner, context_.acquire(Limiter::Kind::lookup));
  }
}

void DnsExchange::refuse_excess(Refusal refusal) {
  refusal.subject = query_.name;
  refusal.rule = record_.rule;
  refuse(refusal, ResponseCode::refused);
}

void DnsExchange::answer_synthetically(const Host& name) {
  // An empty answer, not NXDOMAIN: musl would fail the whole look-up.
  if (query_.type != kTypeA) {
    answer({});
  } else if (context_.client().has_sidecar) {
    // The sidecar puts in an address of its own, which holds whichever replica it reaches next.
    const IpAddress any = IpAddress::from_v4(0);
    answer({.addresses = {&any, 1}, .ttl = kSyntheticTtl});
  } else if (const auto address = context_.client().sandbox->synthetic->assign(name)) {
    answer({.addresses = {&*address, 1}, .ttl = kSyntheticTtl});
  } else {
    refuse({Reason::over_limit,
            query_.name,
            "the sandbox has no synthetic address left",
            {},
            record_.rule},
           ResponseCode::server_failure);
  }
}

void DnsExchange::refuse(const Refusal& refusal, ResponseCode code) {
  // Clients ask for SRV and PTR records unprompted; nobody needs to be told to allow those.
  context_.note_refusal(refusal, asks_for_address(query_));
  const bool blocked = code == ResponseCode::no_such_name || code == ResponseCode::refused;
  answer({.code = code, .blocked_because = blocked ? reason_code(refusal.reason) : ""});
}

void DnsExchange::give_up() {
  refuse_excess({Reason::over_limit, {}, "too many queries are waiting"});
}

void DnsExchange::answer(const Reply& reply) {
  reply_ =
      build_reply(query_, reply, transport_ == Transport::udp ? query_.udp_limit() : UINT16_MAX);
  record_.response_code = response_code_name(reply.code);
  record_.destination_bytes = reply_->size();
}

const std::optional<std::string>& DnsExchange::reply() {
  if (reply_ || !lookup_->answer) return reply_;
  const Answer& found = *lookup_->answer;
  if (found.status == Answer::Status::answered) {
    const auto left = std::chrono::floor<std::chrono::seconds>(found.expires - dns_.loop.now());
    answer({.addresses = found.addresses,
            .records = found.records,
            .ttl = static_cast<uint32_t>(std::max<int64_t>(left.count(), 0))});
  } else if (found.status == Answer::Status::no_such_name) {
    answer({.code = ResponseCode::no_such_name});
  } else {
    record_.error_code = found.status == Answer::Status::timed_out ? "dns_timeout" : "dns_error";
    record_.message = "the upstream resolver gave no answer";
    answer({.code = ResponseCode::server_failure});
  }
  return reply_;
}

}  // namespace weir
