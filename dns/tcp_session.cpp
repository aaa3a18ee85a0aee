#include "dns/tcp_session.hpp"

#include "base/wire_reader.hpp"

namespace weir {
namespace {

constexpr auto kIdleLimit = std::chrono::seconds(30);

}  // namespace

TcpDnsSession::TcpDnsSession(const DnsContext& context, Client client, Connection&& connection)
    : Task(context.loop, client.group()),
      context_(context),
      client_(std::move(client)),
      connection_(*this, std::move(connection)) {
  set_deadline(kIdleLimit);
}

bool TcpDnsSession::draws_for(std::string_view message) {
  const auto query = client_.accounts().shared() != nullptr ? parse_query(message) : std::nullopt;
  return query && query->host && ledger_wait_.begin(loop(), client_, Target::lookup(*query->host));
}

bool TcpDnsSession::answer_next() {
  if (!exchange_) {
    WireReader reader(connection_.in().view());
    const std::string_view message = reader.counted(2);
    if (!reader.ok() || connection_.congested()) return false;
    waits_ = context_.recorder.slows(client_.id, loop().now());
    if (waits_) {
      wake_at_next_tick();
      return false;
    }
    waits_ = draws_for(message);
    if (waits_) {
      wake();
      return false;
    }
    exchange_.emplace(context_, *this, client_, message, DnsExchange::Transport::tcp);
    connection_.in().consume(2 + message.size());
    set_deadline(kIdleLimit);
  }
  const auto& reply = exchange_->reply();
  if (!reply) return false;
  if (reply->empty()) {
    finish();
    return false;
  }
  std::string length;
  append_number(length, reply->size(), 2);
  connection_.out().append(length);
  connection_.out().append(*reply);
  exchange_.reset();
  return true;
}

void TcpDnsSession::step() {
  connection_.fill();
  bool answered = false;
  while (!(answered && loop().should_yield()) && answer_next()) answered = true;
  if (loop().is_winding_down() && !exchange_) set_deadline(kLastCallLimit);
  if (connection_.flush() || answered) {
    wake();
  } else if (connection_.write_failed() ||
             (connection_.input_ended() && !waits_ && !exchange_ && connection_.unsent() == 0)) {
    finish();
  }
}

}  // namespace weir
