#pragma once

#include "dns/exchange.hpp"
#include "gateway/fleet/members.hpp"
#include "http/http1_head.hpp"
#include "net/connection.hpp"
#include "proxy/context.hpp"

namespace weir {

// A connection to the proxy under --clients, until its next request has shown whose it is. It then
// goes on in that client's share, or is turned away with nothing looked up for it.
class Reception final : public Task {
 public:
  // The stranger's sandbox allows nothing.
  Reception(ProxyContext& proxy, const DnsContext& dns, Members& members, Client stranger,
            Connection&& connection);

 private:
  void step() override;
  void on_deadline() override;
  void on_cancel() override { connection_.reset_on_close(); }
  bool read_head();
  void identify();
  void admit(const Members::Known& known);
  void serve_sidecar(Client client, std::string_view carries);
  void turn_away(const Client& client, Refusal refusal);

  ProxyContext& proxy_;
  const DnsContext& dns_;
  Members& members_;
  Client stranger_;
  Connection connection_;
  HeadReader reader_;
  RequestHead head_;
  size_t head_size_ = 0;
};

}  // namespace weir
