#pragma once

#include "dns/exchange.hpp"
#include "net/connection.hpp"

namespace weir {

// DNS over one TCP connection. Queries are answered in order.
class TcpDnsSession final : public Task {
 public:
  TcpDnsSession(const DnsContext& context, Client client, Connection&& connection);

 private:
  void step() override;
  void on_cancel() override { connection_.reset_on_close(); }
  bool draws_for(std::string_view message);
  bool answer_next();

  const DnsContext& context_;
  Client client_;
  Connection connection_;
  bool waits_ = false;
  LedgerWait ledger_wait_;
  std::optional<DnsExchange> exchange_;
};

}  // namespace weir
