#include "docker/launch.hpp"

#include <nlohmann/json.hpp>

#include "base/diagnostics.hpp"
#include "docker/doctor/examination.hpp"
#include "docker/image.hpp"
#include "docker/mounts.hpp"
#include "docker/provenance.hpp"
#include "docker/quarantine.hpp"
#include "docker/supervision.hpp"
#include "docker/watchdog.hpp"

namespace weir {
namespace {

// However the launcher leaves, it does not remove what is in quarantine.
class QuarantineGuard {
 public:
  QuarantineGuard(const Installation& installation, Container& agent)
      : installation_(installation), agent_(agent) {}
  QuarantineGuard(const QuarantineGuard&) = delete;
  QuarantineGuard& operator=(const QuarantineGuard&) = delete;
  ~QuarantineGuard() {
    if (is_kept_in_quarantine(installation_, agent_.id())) agent_.keep();
  }

 private:
  const Installation& installation_;
  Container& agent_;
};

LaunchResult settle(const Supervised& sandbox, const AgentEnd& end) {
  LaunchResult result{end.status};
  try {
    ControlReply account = sandbox.holder->release(end.cause, end.exit_code);
    result.refusals = std::move(account.refusals);
    result.tokens = std::move(account.tokens);
    take_notices(sandbox);
    // It now removes itself. Only a port that it holds for the sandbox is worth the wait.
    if (sandbox.wanted.links.published.empty()) sandbox.holder->keep();
  } catch (const std::runtime_error& error) {
    warn(std::string(error.what()) + "; weir logs --denied shows what was refused");
  }
  if (!is_kept_in_quarantine(sandbox.installation, sandbox.agent.id())) return result;
  if (!sandbox.installation.engine().find(sandbox.agent.path() + "/json").is_null())
    inform(sandbox.name + " is kept in quarantine; docker rm -fv removes it");
  return result;
}

}  // namespace

LaunchResult launch(const Installation& installation, Launch wanted) {
  AgentOptions& options = wanted.agent;
  if (options.interactive && options.terminal && !options.detach && ::isatty(STDIN_FILENO) == 0) {
    throw InputError("the input device is not a TTY; leave out -t");
  }
  const Engine& engine = installation.engine();
  options.fit_to(engine.traits());
  // For its errors, which should come before a long pull.
  std::ignore = agent_config(options);
  const AgentImage image =
      ensure_agent_image(engine, options.image, options.pull, options.platform);
  Furnishing furnishing(installation, options, image, std::move(wanted.furniture));
  Json config = agent_config(options);
  config["Labels"].update(installation.labels(Installation::Role::agent));
  make_missing_sources(options.volumes, account_of(options).value_or(Account()));
  const Watchdog watchdog(installation);
  // From here on a signal must not end us, or containers would be left behind.
  const SignalQueue signals({SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGWINCH});
  std::optional<Interruptible> setting_up(std::in_place);
  if (options.offline) {
    wanted.upkeep = nullptr;
    Container agent(engine, options.name, config, options.platform);
    const QuarantineGuard guard(installation, agent);
    watchdog.watch(agent.id(), options.keep);
    furnishing.deliver(agent);
    return {supervise({installation, wanted, agent, !options.keep}, signals, setting_up).status};
  }

  const RunningGateway gateway = ensure_examined_gateway(installation);
  HolderContainer holder(installation, gateway);
  watchdog.watch(holder.id());
  config["HostConfig"]["NetworkMode"] = "container:" + holder.id();
  const ClientTrust trust(gateway.own_roots, kTrustFolder, wanted.inspects_all_tls);
  // The sandbox's own host name is the start of its holder's ID.
  point_at_gateway(config["Env"].get_to(options.variables), gateway.plan, trust,
                   holder.id().substr(0, 12), image.variables);
  config["Env"] = options.variables;
  // An agent can end before it is frozen, and must still be there to be looked at.
  const bool removes_itself =
      !options.keep && !wanted.quarantines_on_alert && !gateway.quarantines_on_alert;
  config["HostConfig"]["AutoRemove"] = removes_itself;
  holder.start();
  Container agent(engine, options.name, config, options.platform);
  const QuarantineGuard guard(installation, agent);
  watchdog.watch(agent.id(), options.keep);
  furnishing.trust(trust, gateway.own_roots);
  furnishing.deliver(agent);
  const Json described = engine.get(agent.path() + "/json");
  const std::string name = described.at("Name").get<std::string>().substr(1);
  holder.isolate({.name = name,
                  .id = agent.id(),
                  .image = options.image,
                  .address = {},
                  .policy = std::move(wanted.policy),
                  .provenance = provenance_of(described),
                  .takes_notices = true},
                 wanted.links);
  const Supervised sandbox{installation, wanted, agent, removes_itself, &holder, name};
  return settle(sandbox, supervise(sandbox, signals, setting_up));
}

}  // namespace weir
