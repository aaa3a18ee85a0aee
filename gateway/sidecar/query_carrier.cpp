#include "gateway/sidecar/query_carrier.hpp"

#include "base/wire_reader.hpp"
#include "dns/answer.hpp"
#include "gateway/sidecar/protocol.hpp"

namespace weir {
namespace {

constexpr size_t kMaxWaitingQueries = 256;
constexpr size_t kMaxQuerySize = 4096;
constexpr auto kGatewayPatience = std::chrono::seconds(10);
// A connection is then replaced, so that the token is shown again.
constexpr auto kCallLasts = std::chrono::seconds(60);

}  // namespace

std::string with_length(std::string_view message) {
  std::string framed;
  append_number(framed, message.size(), 2);
  return framed.append(message);
}

bool QueryCarrier::ask(std::string_view message, bool is_udp, Answer answer) {
  std::optional<Query> query = parse_query(message);
  if (!query || message.size() > kMaxQuerySize) return false;
  const size_t limit = is_udp ? query->udp_limit() : UINT16_MAX;
  Waiting waiting{std::move(*query), std::string(message), limit, std::move(answer)};
  if (waiting_.size() >= kMaxWaitingQueries) {
    waiting.fail();
    return true;
  }
  if (waiting_.empty()) set_deadline(kGatewayPatience);
  waiting_.push_back(std::move(waiting));
  wake();
  return true;
}

void QueryCarrier::fail_all() {
  call_.reset();
  for (const Waiting& waiting : std::exchange(waiting_, {})) waiting.fail();
  clear_deadline();
}

void QueryCarrier::on_deadline() {
  if (!waiting_.empty()) context_.complain("the gateway does not answer");
  fail_all();
}

void QueryCarrier::step() {
  if (call_ && sent_ == 0 && loop().now() > renew_at_) call_.reset();
  if (!call_ && waiting_.empty()) return;
  try {
    if (!call_) {
      sent_ = 0;
      renew_at_ = loop().now() + kCallLasts;
      call_.emplace(*this, context_, Destination{context_.gateway_name, 53}, kCarriesQueries);
    }
    const GatewayCall::State state = call_->advance();
    if (state == GatewayCall::State::failed) fail_all();
    if (state == GatewayCall::State::taken) exchange();
  } catch (const std::runtime_error& error) {
    context_.complain(error.what());
    fail_all();
  }
}

void QueryCarrier::exchange() {
  Connection& connection = call_->connection();
  for (; sent_ < waiting_.size(); ++sent_)
    connection.out().append(with_length(waiting_[sent_].message));
  connection.flush();
  connection.fill();
  while (sent_ > 0) {
    WireReader reader(connection.in().view());
    const std::string_view reply = reader.counted(2);
    if (!reader.ok()) break;
    take_reply(waiting_.front(), reply);
    connection.in().consume(2 + reply.size());
    waiting_.pop_front();
    --sent_;
    set_deadline(kGatewayPatience);
  }
  if (waiting_.empty()) clear_deadline();
  // The gateway closes an idle connection, and a replica may stop. The rest is asked again.
  if (connection.input_ended()) {
    call_.reset();
    wake();
  }
}

void QueryCarrier::take_reply(const Waiting& waiting, std::string_view reply) {
  const Query& query = waiting.query;
  const weir::Answer found = parse_answer(reply, query.type, loop().now());
  if (query.type == kTypeA && query.host && !found.addresses.empty()) {
    const auto address = context_.addresses.assign(*query.host);
    if (!address) {
      waiting.fail();
      return;
    }
    waiting.answer(
        build_reply(query, {.addresses = {&*address, 1}, .ttl = kSyntheticTtl}, waiting.limit));
  } else if (reply.size() > waiting.limit) {
    waiting.answer(build_reply(query, {.records = found.records}, waiting.limit));
  } else {
    waiting.answer(std::string(reply));
  }
}

}  // namespace weir
