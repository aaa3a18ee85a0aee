#pragma once

#include <vector>

#include "gateway/fleet/service_link.hpp"

struct redisReader;  // NOLINT(readability-identifier-naming): hiredis's own name

namespace weir {

// Where the ledger is, and how to be let in.
struct LedgerAddress {
  Destination server;
  bool uses_tls = false;
  std::string user{};
  std::string password{};
  std::string database{};
  std::string roots{};  // PEM

  // redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE], or rediss:// for TLS. Throws InputError,
  // which does not repeat the text.
  static LedgerAddress parse(std::string_view url);
};

// One connection to Redis or Valkey. hiredis writes and reads the protocol. The transport is ours,
// because Debian 12's hiredis has no TLS.
class RedisLink {
 public:
  using Command = std::vector<std::string>;
  // A reply's texts and numbers, in their order.
  using Reply = std::vector<std::string>;

  // Everything throws std::runtime_error, also for a reply that is an error.
  RedisLink(const LedgerAddress& address, const std::vector<Endpoint>& endpoints,
            const TlsClient* tls, ServiceLink::Deadline deadline);

  std::vector<Reply> run(const std::vector<Command>& commands, ServiceLink::Deadline deadline);
  bool is_stale() const { return link_.is_stale(); }

 private:
  Reply read_reply(ServiceLink::Deadline deadline);

  ServiceLink link_;
  std::unique_ptr<redisReader, void (*)(redisReader*)> reader_;
};

}  // namespace weir
