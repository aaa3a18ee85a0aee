#include "cli/serving/fleet_flags.hpp"

#include <iostream>

#include "base/environment.hpp"
#include "base/files.hpp"
#include "certs/roots.hpp"
#include "cli/commands.hpp"

namespace weir {

LedgerFlags::LedgerFlags(CommandLine& line) {
  line.option("--ledger", url_, "URL",
              "Share budgets through redis://[:PASSWORD@]HOST:PORT, or rediss:// with TLS; "
              "env:NAME reads it from a variable");
  line.option("--ledger-ca", roots_, "FILE",
              "Trust these PEM roots for the ledger, in place of the system's");
}

std::optional<LedgerAddress> LedgerFlags::address() const {
  if (!url_ && roots_) throw InputError("--ledger-ca needs --ledger");
  if (!url_) return std::nullopt;
  const std::string url =
      url_->starts_with("env:") ? environment(url_->substr(4)).value_or("") : *url_;
  // An unset shell variable must not quietly give each replica budgets of its own.
  if (url.empty()) throw InputError("--ledger " + quote(*url_) + " is empty");
  LedgerAddress address = parse_flag("--ledger", std::string(trim(url)), LedgerAddress::parse);
  if (roots_ && !address.uses_tls) throw InputError("--ledger-ca needs a rediss:// ledger");
  if (address.uses_tls)
    address.roots = roots_ ? parse_flag("--ledger-ca", *roots_, read_roots) : system_roots();
  return address;
}

ListenerTlsFlags::ListenerTlsFlags(CommandLine& line) {
  line.option("--tls-name", name_, "NAME",
              "Speak TLS on the proxy's port, with a certificate from weir's CA for this name");
  line.option("--tls-cert", chain_file_, "FILE", "The same, with this PEM certificate and chain");
  line.option("--tls-key", key_file_, "FILE", "The PEM key of --tls-cert");
}

std::optional<Host> ListenerTlsFlags::name() const {
  if (!name_) return std::nullopt;
  if (chain_file_) throw InputError("give one of --tls-name and --tls-cert");
  auto host = Host::parse(*name_);
  if (!host) throw InputError("--tls-name: " + quote(*name_) + " is not a host name or address");
  return host;
}

std::shared_ptr<const ListenerCertificate> ListenerTlsFlags::new_certificate() {
  if (chain_file_.has_value() != key_file_.has_value())
    throw InputError("--tls-cert and --tls-key go together");
  if (!chain_file_ || !key_file_) return nullptr;
  const std::string before = last_read_;
  try {
    last_read_ = "missing";
    const std::string chain = read_file(*chain_file_, 1);
    const std::string key = read_file(*key_file_, 1);
    last_read_ = "read " + chain + key;
    return last_read_ == before ? nullptr : std::make_shared<const ListenerCertificate>(chain, key);
  } catch (const InputError& error) {
    if (last_read_ == before) return nullptr;
    throw InputError(std::string("--tls-cert and --tls-key: ") + error.what());
  }
}

std::optional<ClusterAccess> cluster_access() {
  const std::string address = environment("KUBERNETES_SERVICE_HOST").value_or("");
  const auto ip = IpAddress::parse(address);
  const auto host = ip ? Host(*ip) : Host::parse(address);
  const auto port = parse_port(environment("KUBERNETES_SERVICE_PORT").value_or("443"));
  if (!host || !port) return std::nullopt;
  return ClusterAccess{{*host, *port}, "/var/run/secrets/kubernetes.io/serviceaccount"};
}

int ledger_accept_command(CommandLine& line) {
  const LedgerFlags flags(line);
  line.parse();
  const auto address = flags.address();
  if (!address) throw InputError("name the ledger with --ledger");
  try {
    RedisLedger(*address, {}).accept_loss();
  } catch (const std::runtime_error& error) {
    throw std::runtime_error("the ledger at " + address->server.text() + ": " + error.what());
  }
  std::cout << "the replicas now go on with what " << address->server.text() << " holds\n";
  return 0;
}

}  // namespace weir
