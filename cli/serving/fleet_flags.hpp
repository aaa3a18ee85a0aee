#pragma once

#include "cli/command_line.hpp"
#include "gateway/gateway.hpp"

namespace weir {

class LedgerFlags {
 public:
  explicit LedgerFlags(CommandLine& line);
  std::optional<LedgerAddress> address() const;

 private:
  std::optional<std::string> url_;
  std::optional<std::string> roots_;
};

// TLS on the proxy's own listener.
class ListenerTlsFlags {
 public:
  explicit ListenerTlsFlags(CommandLine& line);

  std::optional<Host> name() const;
  // Null without the flags, or while the files are as they were when it was last called. Throws
  // InputError.
  std::shared_ptr<const ListenerCertificate> new_certificate();

 private:
  std::optional<std::string> name_;
  std::optional<std::string> chain_file_;
  std::optional<std::string> key_file_;
  std::string last_read_;
};

// Nothing outside a pod.
std::optional<ClusterAccess> cluster_access();

}  // namespace weir
