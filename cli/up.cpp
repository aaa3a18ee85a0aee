#include <iostream>

#include "audit/log_file.hpp"
#include "base/diagnostics.hpp"
#include "cli/commands.hpp"
#include "cli/gateway_flags.hpp"
#include "clients/control.hpp"
#include "docker/gateway_container.hpp"
#include "docker/networks.hpp"

namespace weir {
namespace {

Network parse_synthetic_range(const std::string& text) {
  const Network range = Network::parse(text);
  if (!range.base().is_v4() || range.prefix() < 12 || range.prefix() > 24) {
    throw InputError("the range must be IPv4, from /12 to /24");
  }
  for (const char* unroutable : {"0.0.0.0/8", "127.0.0.0/8", "224.0.0.0/4"}) {
    if (range.overlaps(Network::parse(unroutable))) throw InputError("no packet can go to " + text);
  }
  return range;
}

Network parse_subnet(const std::string& text) { return BridgePlan(Network::parse(text)).subnet(); }

void check_reachable(const std::string& flag, const std::string& address) {
  // 127.0.0.11 is Docker's own resolver, which the gateway's container does have.
  if ((address.starts_with("127.") && address != "127.0.0.11") || address == "::1" ||
      address == "localhost") {
    throw InputError(flag + ": the gateway runs in a container, where " + address +
                     " is not this machine; " +
                     (flag == "--resolver" ? "give another of its addresses, or leave the flag out"
                                           : "give another of its addresses"));
  }
}

}  // namespace

int up_command(CommandLine& line) {
  std::string uplink;
  std::optional<std::string> subnet;
  std::optional<std::string> memory;
  std::string synthetic_range = GatewaySettings().synthetic_range.text();
  const GatewayFlags flags(line, kSandboxLogRate, kSandboxShare);
  line.option(
      "--uplink", uplink, "NETWORK",
      "The Docker network by which the gateway goes out, or host (default: one of its own)");
  line.option("--subnet", subnet, "CIDR", "The bridge's subnet (default: a free /22)");
  line.option("--synthetic-range", synthetic_range, "CIDR",
              "Addresses that stand for allowed names (default: " + synthetic_range + ")");
  line.option("--gateway-memory", memory, "SIZE",
              "The gateway's memory limit, or none (default: 4GiB)");
  const CacheFlag cache(line);
  const StateFlag state(line);
  line.parse();

  GatewaySettings settings = flags.settings();
  settings.uplink = uplink;
  if (const uint64_t size = cache.capacity())
    settings.limit_flags.push_back("--cache=" + Budget{size}.size_text());
  const bool is_on_host = settings.uplink == kHostUplink;
  if (is_on_host && subnet) throw InputError("with --uplink host there is no bridge for --subnet");
  if (settings.resolver && !is_on_host)
    check_reachable("--resolver", settings.resolver->address.text());
  if (const auto parent = flags.upstream.parent(); parent && !is_on_host)
    check_reachable("--parent-proxy", parent->address.host.text());
  if (settings.admin && settings.admin->port == 0)
    throw InputError("--admin: the port must be 1 to 65535");
  if (memory) settings.memory = parse_flag("--gateway-memory", *memory, MemoryLimit::parse);
  const uint64_t all = settings.memory.value_or(MemoryLimit()).bytes;
  if (all != 0 && flags.share.limits().memory > all / 2)
    warn("one sandbox's --max-memory is over half of --gateway-memory, so it can end the gateway");
  if (subnet) settings.subnet = parse_flag("--subnet", *subnet, parse_subnet);
  settings.synthetic_range =
      parse_flag("--synthetic-range", synthetic_range, parse_synthetic_range);

  const Engine engine;
  state.create();
  if (!settings.ceiling.empty())
    state.index_advisories(*load_policy(decode_source(settings.ceiling)));
  const Installation installation(engine, state.folder(), has_signed_records);
  const RunningGateway gateway = ensure_gateway(installation, settings);
  if (!settings.text().empty() && settings.text() != gateway.settings) {
    throw InputError("the gateway is already up, with " +
                     (gateway.settings.empty() ? "the default settings" : gateway.settings) +
                     "; run weir down first");
  }
  if (!settings.parent_proxy.empty() &&
      settings.parent_proxy != GatewaySettings::remembered(state.folder()).parent_proxy) {
    throw InputError(
        "the gateway is already up, with another login for the parent proxy; run weir down first");
  }
  std::cout << installation.gateway_name() << " is up on "
            << (gateway.plan.has_bridge() ? gateway.plan.subnet().text() : "no bridge")
            << ", log in " << printable(state.default_log().string()) << '\n';
  return 0;
}

}  // namespace weir
