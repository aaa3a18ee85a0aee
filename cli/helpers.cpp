#include <fstream>

#include "base/files.hpp"
#include "base/trace.hpp"
#include "certs/authority_folder.hpp"
#include "certs/signing_key.hpp"
#include "cli/commands.hpp"
#include "cli/shared_flags.hpp"
#include "clients/control.hpp"
#include "docker/host_links.hpp"
#include "gateway/serve.hpp"
#include "isolation/holder.hpp"
#include "isolation/namespace.hpp"
#include "net/port_forwarding.hpp"
#include "net/sockets.hpp"

namespace weir {
namespace {

class BridgeFlags {
 public:
  explicit BridgeFlags(CommandLine& line) {
    line.option("--subnet", subnet_, "CIDR", "The bridge's subnet");
    line.option("--account", account_, "USER:GROUP", "Who to become");
  }
  BridgePlan plan() const { return BridgePlan(Network::parse(subnet_)); }
  Account account() const { return Account::parse(account_); }

 private:
  std::string subnet_;
  std::string account_;
};

ClosedAddresses gateway_and_sandboxes(const BridgePlan& plan, const Network& synthetic_range) {
  ClosedAddresses closed{{{plan.subnet()},
                          {synthetic_range},
                          {Network::parse("127.0.0.0/8")},
                          {Network::parse("::1")}}};
  // With no bridge, they are the host's, and private like any other.
  if (!plan.has_bridge()) return closed;
  for (const InterfaceAddress& own : interface_addresses()) {
    closed.entries.push_back({Network(own.address, 128)});
  }
  return closed;
}

}  // namespace

int gateway_command(CommandLine& line) {
  std::string router;
  std::string synthetic_range;
  bool has_second_log = false;
  const BridgeFlags bridge(line);
  const UpstreamFlags upstream(line);
  const RecordingFlags recording(line, kSandboxLogRate);
  const ShareFlags share(line, kSandboxShare);
  const CacheFlag cache(line);
  line.option("--router", router, "ADDR", "The uplink's router");
  line.option("--synthetic-range", synthetic_range, "CIDR", "Addresses that stand for names");
  line.flag("--second-log", has_second_log, "Also write the log that /etc/weir asks for");
  line.parse();

  const BridgePlan plan = bridge.plan();
  const ControlOptions control{kControlSocket, Network::parse(synthetic_range),
                               plan.sandbox_range(), kAdminSocket, true};
  // Only root can read these, and the gateway is about to stop being root.
  const std::filesystem::path keys = kKeysFolder;
  const AuthorityPem authority{read_file(keys / kAuthorityCertificateFile),
                               read_file(keys / kAuthorityKeyFile)};
  const std::string roots = read_file(keys / kUpstreamRootsFile);
  std::shared_ptr<const Policy> ceiling;
  for (const char* file : {kMachineCeilingFile, kCeilingFile}) {
    if (const std::string source = read_file(keys / file); !source.empty())
      ceiling = load_policy(decode_source(source), ceiling);
  }
  is_tracing = recording.verbose();
  LogOptions log = recording.log();
  log.path = std::filesystem::path(kLogFolder) / kLogName;
  if (has_second_log) log.second_path = std::filesystem::path(kSecondLogFolder) / kLogName;
  log.key = read_signing_key(keys / kDeliveredSigningKey);
  const std::string parent = read_file(keys / kParentProxyFile);
  // In the one volume that is the gateway's alone. Without CAP_CHOWN it cannot be handed over.
  const CacheOptions packages{keys / "cache", cache.capacity()};
  if (packages.capacity != 0 && std::filesystem::create_directory(packages.folder))
    std::filesystem::permissions(packages.folder, std::filesystem::perms::all);
  if (plan.has_bridge()) prepare_gateway(plan, Network::parse(router).base());
  give_up_rights(bridge.account());
  serve({.gateway = {.proxy = {plan.gateway(), kProxyPort},
                     .has_listeners = plan.has_bridge(),
                     .dns = Endpoint{plan.gateway(), kDnsPort},
                     .capture = Endpoint{plan.gateway(), kCapturePort},
                     .resolver = upstream.resolver(),
                     .parent = parent.empty() ? std::nullopt
                                              : std::optional(ParentProxy::parse(
                                                    parent, upstream.parent_exclusions())),
                     .advisories_folder = keys / kAdvisoriesFolder,
                     .sees_advisory_sources = false,
                     .cache = packages,
                     .threads = upstream.threads(),
                     .log = log,
                     .share = share.limits(),
                     .authority = authority,
                     .upstream_roots = roots,
                     .ceiling = ceiling,
                     .closed = gateway_and_sandboxes(plan, control.synthetic_range)},
         .control = control,
         // Short, since no sandbox has a network until the next gateway starts.
         .drain_limit = std::chrono::seconds(2),

         .ready = [](const Gateway&) { write_all(STDOUT_FILENO, "ready\n"); }});
  return 0;
}

int holder_command(CommandLine& line) {
  const BridgeFlags bridge(line);
  line.parse();
  hold_sandbox(bridge.plan(), bridge.account());
  return 0;
}

int relay_command(CommandLine& line) {
  std::string ends;
  line.option("--forward", ends, "ADDR:PORT=PATH",
              "Where it listens, and the socket that it dials");
  line.parse();
  std::string_view target = ends;
  const Endpoint from = Endpoint::parse(take_until(target, '='));
  EventLoop loop;
  forward(loop, std::move(bind_group(from, SOCK_STREAM, 1).front()), std::string(target));
  write_all(STDOUT_FILENO, "ready\n");
  loop.run();
  return 0;
}

int links_command(CommandLine& line) {
  std::string sandbox;
  std::vector<std::string> published;
  std::vector<std::string> services;
  line.option("--sandbox", sandbox, "ID", "Whose links they are");
  line.option("--published", published, "PORT", "A port of the sandbox that the host may reach");
  line.option("--service", services, "PORT", "A port of the host that the gateway may reach");
  line.parse();
  const auto as_ports = [](const std::vector<std::string>& texts) {
    std::vector<uint16_t> ports;
    ports.reserve(texts.size());
    for (const std::string& text : texts) ports.push_back(parse_port(text).value_or(0));
    return ports;
  };
  if (::geteuid() == 0) give_up_rights({0, ::getegid()});
  relay_in_holder(sandbox, as_ports(published), as_ports(services));
  return 0;
}

int unseal_command(CommandLine& line) {
  std::string resolver_settings;
  line.option("--resolver-settings", resolver_settings, "TEXT", "What resolv.conf held before");
  line.parse();
  reopen_namespace();
  if (!resolver_settings.empty() &&
      !(std::ofstream(kRestoredResolverFile) << resolver_settings).flush()) {
    throw std::runtime_error("cannot write resolv.conf");
  }
  write_all(STDOUT_FILENO, "done\n");
  return 0;
}

int control_command(CommandLine& line) {
  line.parse();
  relay_control_requests();
  return 0;
}

}  // namespace weir
