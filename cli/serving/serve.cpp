#include "gateway/serve.hpp"

#include <csignal>

#include "base/diagnostics.hpp"
#include "base/trace.hpp"
#include "cli/commands.hpp"
#include "cli/gateway_flags.hpp"
#include "cli/serving/fleet_flags.hpp"
#include "cli/serving/served_clients.hpp"
#include "cli/shared_flags.hpp"
#include "net/signals.hpp"
#include "policy/budgets/budget.hpp"

namespace weir {
namespace {

void announce(const Gateway& gateway) {
  const GatewayOptions& bound = gateway.options();
  inform("proxy on " + bound.proxy.text() + (bound.dns ? ", DNS on " + bound.dns->text() : "") +
         (bound.admin ? ", admin on " + bound.admin->text() : "") + ", log in " + bound.log.path);
}

}  // namespace

int serve_command(CommandLine& line) {
  std::string listen = kDefaultListen;
  std::optional<std::string> dns;
  const PolicyFlags policy(line, PolicyFlags::Use::to_enforce);
  line.option("--listen", listen, "ADDR:PORT", "The proxy's address (default: " + listen + ")");
  line.option("--dns", dns, "ADDR:PORT", "The resolver's address (default: off)");
  std::string log_path;
  line.option("--log", log_path, "FILE", "The request log; - is standard output");
  const GatewayFlags flags(line, kServeLogRate, kServeShare);
  bool watches = false;
  line.flag("--watch", watches, "Reload when a file of the policy or the clients changes");
  // Within the ten seconds that `docker stop` gives.
  std::string drain = "8s";
  line.option("--drain", drain, "TIME",
              "How long open requests get after SIGTERM, or none (default: " + drain + ")");
  std::optional<std::string> clients_file;
  line.option("--clients", clients_file, "FILE",
              "Serve only these clients, each under its own policy");
  ListenerTlsFlags tls(line);
  const LedgerFlags ledger(line);
  const CacheFlag cache(line);
  const StateFlag state(line);
  line.parse();
  // Held back until the gateway can act on it: its default is to end the process.
  const SignalQueue early_reload({SIGHUP});

  const Endpoint proxy = parse_flag("--listen", listen, Endpoint::parse);
  const auto resolver =
      dns ? std::optional(parse_flag("--dns", *dns, Endpoint::parse)) : std::nullopt;
  is_tracing = flags.recording.verbose();
  const std::chrono::seconds drain_limit(
      drain == "none" ? 0 : parse_flag("--drain", drain, parse_duration));
  if (clients_file == "") throw InputError("--clients needs the name of a file");
  if (clients_file && dns)
    throw InputError("--dns cannot tell clients apart, so it does not go with --clients");
  std::optional<ServedClients> clients;
  std::optional<ServedPolicy> served;
  if (clients_file) {
    clients.emplace(*clients_file, policy, flags.ceiling, state, watches);
  } else {
    served.emplace(policy, flags.ceiling, state, watches);
  }
  Service service{.gateway = flags.options(state, log_path),
                  .reload_certificate = [&] { return tls.new_certificate(); },
                  .drain_limit = drain_limit,
                  .ready = announce};
  GatewayOptions& options = service.gateway;
  options.proxy = proxy;
  options.dns = resolver;
  options.budgets = {state.folder(), ledger.address()};
  options.cache = {state.folder() / "cache", cache.capacity()};
  options.tls_name = tls.name();
  options.certificate = tls.new_certificate();
  if (clients) {
    options.roster = clients->roster();
    options.cluster = cluster_access();
    service.reload_roster = [&](bool is_forced, std::vector<Record>& failures) {
      return clients->reload(is_forced, failures);
    };
  } else {
    options.policy = served->policy();
    service.reload = [&](bool only_if_changed) { return served->reload(only_if_changed); };
    service.has_changed = [&] { return served->has_changed(); };
    service.take_refreshed = [&](auto& complaints) { return served->take_refreshed(complaints); };
  }
  serve(std::move(service));
  return 0;
}

}  // namespace weir
