#pragma once

#include <chrono>
#include <memory>

#include "base/fd.hpp"
#include "certs/tls_settings.hpp"
#include "net/tls_stream.hpp"

namespace weir {

// A blocking connection to a service that the admin has named: the ledger, or the cluster's API.
// Its name is looked up by the system. Everything throws std::runtime_error, at the latest when
// its deadline has passed.
class ServiceLink {
 public:
  using Deadline = std::chrono::steady_clock::time_point;

  static std::vector<Endpoint> look_up(const Destination& service);

  // `tls` is null for plain text.
  ServiceLink(const Host& name, const std::vector<Endpoint>& endpoints, const TlsClient* tls,
              Deadline deadline);

  void write(std::string_view bytes, Deadline deadline);
  // Adds at least one byte.
  void read(Buffer& into, Deadline deadline);
  // Whether the service has closed it while it was idle.
  bool is_stale() const;

 private:
  void await(short events, Deadline deadline) const;
  void send_all(Buffer& bytes, Deadline deadline) const;
  void receive(Buffer& into, Deadline deadline) const;

  Fd socket_;
  std::unique_ptr<TlsStream> tls_;
};

}  // namespace weir
