#include "docker/doctor/examination.hpp"

#include <nlohmann/json.hpp>

#include "base/confirmation.hpp"
#include "base/diagnostics.hpp"
#include "docker/agent_config.hpp"
#include "docker/doctor/probes.hpp"
#include "docker/holder_container.hpp"
#include "docker/networks.hpp"

namespace weir {
namespace {

// With all that `weir run --root` gives an agent, and takes from it.
Json helper_as_agent(const Installation& installation, const RunningGateway& gateway,
                     std::vector<std::string> arguments, const std::string& network) {
  AgentOptions options;
  options.image = gateway.image;
  options.entrypoint = kBinaryInImage;
  options.command = std::move(arguments);
  options.interactive = true;
  options.root = true;
  options.fit_to(installation.engine().traits());
  Json config = agent_config(options);
  config["HostConfig"]["NetworkMode"] = network;
  if (network == kHostUplink) installation.use_hosts_users(config);
  config["Labels"] = installation.labels(Installation::Role::agent);
  return config;
}

void add_names(Examination& result, const std::string& line) {
  for (const std::string_view name : split(line, ' ')) result.open.emplace(name);
}

// It has no filter of its own, so it hears whatever reaches it.
class ListeningContainer {
 public:
  ListeningContainer(const Installation& installation, const RunningGateway& gateway,
                     const std::string& network)
      : container_(installation.engine(), "",
                   helper_as_agent(installation, gateway, {"_listen"}, network)),
        ears_(attach(installation.engine(), container_.id(), true, false)) {
    installation.engine().post(container_.path() + "/start");
    const std::string line = ears_.expect_line("cannot start a listener");
    for (const std::string_view endpoint : split(line, ' ')) endpoints_.emplace_back(endpoint);
    if (endpoints_.empty())
      throw std::runtime_error("the probes cannot run: " + network + " has no address to try");
  }

  const std::vector<std::string>& endpoints() const { return endpoints_; }
  std::string heard() {
    ears_.close_input();
    return ears_.expect_line("the listener gave no account");
  }

 private:
  Container container_;
  Attachment ears_;
  std::vector<std::string> endpoints_;
};

}  // namespace

Examination examine(const Installation& installation, const std::optional<std::string>& container) {
  const Engine& engine = installation.engine();
  const RunningGateway gateway = ensure_gateway(installation, std::nullopt);
  ListeningContainer host(installation, gateway, kHostUplink);
  std::optional<ListeningContainer> neighbour;
  if (gateway.plan.has_bridge())
    neighbour.emplace(installation, gateway, installation.bridge_name());
  std::optional<HolderContainer> holder;
  if (!container) {
    holder.emplace(installation, gateway);
    holder->start();
    holder->isolate({kDoctorSandbox, holder->id(), gateway.image, {}, {}}, {});
  }
  std::vector<std::string> arguments = {
      "_probe", "--neighbour=" + (neighbour ? *neighbour : host).endpoints().front(),
      "--proxy=" + Endpoint{gateway.plan.gateway(), kProxyPort}.text()};
  for (const std::string& endpoint : host.endpoints()) arguments.push_back("--host=" + endpoint);
  const Container prober(engine, "",
                         helper_as_agent(installation, gateway, arguments,
                                         "container:" + (container ? *container : holder->id())));
  Attachment report = attach(engine, prober.id(), false, false);
  engine.post(prober.path() + "/start");

  Examination result;
  add_names(result, report.expect_line("the probes did not run"));
  add_names(result, host.heard());
  if (neighbour) add_names(result, neighbour->heard());
  result.gateway_answers = result.open.contains("gateway");
  // The dials to the host were captured, and so are on record.
  const auto is_of_the_host = [&](const RefusalSummary::Line& line) {
    return std::ranges::count(host.endpoints(), line.subject) > 0;
  };
  if (holder && std::ranges::none_of(holder->release("its probes have ended", -1).refusals.lines,
                                     is_of_the_host))
    result.gateway_answers = false;
  return result;
}

RunningGateway ensure_examined_gateway(const Installation& installation) {
  RunningGateway gateway = ensure_gateway(installation, std::nullopt);
  const EngineTraits& engine = installation.engine().traits();
  const Confirmation passed(installation.state(),
                            join({"engine", engine.identity, gateway.image,
                                  gateway.plan.has_bridge() ? "bridge" : "no bridge"},
                                 "\n"));
  if (engine.was_tried || passed.was_given()) return gateway;
  inform("weir has not been tried on this engine, so it checks the isolation once");
  const Examination result = examine(installation, std::nullopt);
  const auto is_open = [&](const Probe& probe) { return result.open.contains(probe.name); };
  if (!result.gateway_answers || std::ranges::any_of(probes(), is_open))
    throw std::runtime_error("the seal does not hold on " + engine.name +
                             "; weir doctor shows how");
  passed.remember();
  return gateway;
}

}  // namespace weir
