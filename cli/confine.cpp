#include <poll.h>

#include <iostream>
#include <set>

#include "base/environment.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "certs/roots.hpp"
#include "cli/commands.hpp"
#include "docker/gateway_settings.hpp"
#include "gateway/sidecar/sidecar.hpp"
#include "isolation/firewall.hpp"
#include "net/sockets.hpp"

namespace weir {
namespace {

// A pod with hostNetwork sees its node's interfaces.
IpAddress address_of_pod() {
  std::set<std::string> names;
  IpAddress address = IpAddress::from_v4(0);
  for (const InterfaceAddress& own : interface_addresses()) {
    if (own.interface == "lo") continue;
    names.insert(own.interface);
    if (own.address.is_v4()) address = own.address;
  }
  if (!environment("KUBERNETES_SERVICE_HOST") || names.size() != 1) {
    throw InputError(
        "this is for a pod with one network interface of its own, and could cut a whole machine "
        "off");
  }
  return address;
}

Endpoint proxy_among(const std::vector<std::string>& given) {
  if (given.size() != 1) throw InputError("name one ADDR:PORT");
  const Endpoint proxy = Endpoint::parse(given.front());
  if (!proxy.address.is_v4() || proxy.port == 0)
    throw InputError("the proxy needs an IPv4 address and a port");
  return proxy;
}

bool is_listening(const Endpoint& endpoint) {
  const Fd socket = start_connecting(endpoint);
  pollfd ready{socket.get(), POLLOUT, 0};
  return socket && ::poll(&ready, 1, 500) == 1 && ready.revents == POLLOUT;
}

}  // namespace

int confine_command(CommandLine& line) {
  std::vector<std::string> given;
  line.positionals("ADDR:PORT", given, "Where weir serve is");
  std::optional<std::string> user;
  line.option("--sidecar", user, "UID",
              "Send all TCP and DNS to weir sidecar, which runs as this user and alone gets out");
  line.parse();
  const Endpoint proxy = proxy_among(given);
  const uint64_t id = user ? parse_decimal(*user).value_or(0) : 0;
  if (user && (id == 0 || id >= UINT32_MAX))
    throw InputError("--sidecar takes the number of a user other than root");
  const IpAddress own = address_of_pod();
  (user ? sidecar_filter(proxy, own, static_cast<uint32_t>(id)) : pod_filter(proxy)).install();
  std::cout << "this pod now reaches only " << proxy.text()
            << (user ? ", through its sidecar\n" : "\n");
  return 0;
}

int sidecar_command(CommandLine& line) {
  std::vector<std::string> given;
  line.positionals("ADDR:PORT", given, "Where weir serve --clients is", false);
  std::string name;
  line.option("--tls-name", name, "NAME", "The name in the gateway's certificate");
  std::string roots;
  line.option("--ca", roots, "FILE", "The PEM roots that vouch for it");
  std::string token;
  line.option("--token", token, "FILE", "The pod's projected token, with the audience weir");
  std::string names;
  line.option("--names", names, "FILE",
              "Keep the names behind synthetic addresses here, for after a restart");
  bool probes = false;
  line.flag("--probe", probes, "Only exit with 0 if a sidecar is listening in this pod");
  line.parse();
  const IpAddress loopback = *IpAddress::parse("127.0.0.1");
  const Endpoint resolver{loopback, kSidecarDnsPort};
  if (probes) return is_listening(resolver) ? 0 : 1;
  const Endpoint gateway = proxy_among(given);
  const auto host = Host::parse(name);
  if (!host || roots.empty() || token.empty())
    throw InputError("give --tls-name NAME, --ca FILE and --token FILE");
  std::ignore = read_file(token, 1);
  run_sidecar({gateway,
               *host,
               parse_flag("--ca", roots, read_roots),
               token,
               names,
               GatewaySettings().synthetic_range,
               {loopback, kSidecarCapturePort},
               resolver});
  return 0;
}

}  // namespace weir
