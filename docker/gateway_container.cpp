#include "docker/gateway_container.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <nlohmann/json.hpp>

#include "base/diagnostics.hpp"
#include "base/digest.hpp"
#include "base/files.hpp"
#include "certs/authority_folder.hpp"
#include "certs/roots.hpp"
#include "clients/packages/advisory_store.hpp"
#include "docker/agent_config.hpp"
#include "docker/engine/container.hpp"
#include "docker/image.hpp"
#include "docker/log_place.hpp"
#include "docker/machine_settings.hpp"
#include "docker/networks.hpp"
#include "docker/quarantine.hpp"

namespace weir {
namespace {

using Role = Installation::Role;

Fd lock_state(const Installation& installation) {
  const std::string folder = installation.state();
  Fd lock(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  // By turns, since a signal that is held back would not end a flock that blocks.
  while (lock && ::flock(lock.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) check(-1, "lock " + folder);
    pause_for(std::chrono::milliseconds(10));
  }
  return lock;
}

// Of two binaries, the newer has the text that sorts later: by version, then by the file's time.
std::string age_of_this_binary() {
  struct stat status{};
  ::stat("/proc/self/exe", &status);
  std::string age;
  for (const std::string_view part : split(WEIR_VERSION, '.'))
    age += std::string(6 - part.size(), '0').append(part) + ".";
  return age + std::to_string(status.st_mtime);
}

Json inspect_gateway(const Installation& installation) {
  return installation.engine().find("/containers/" + installation.gateway_name() + "/json");
}

RunningGateway describe(const Json& container) {
  const Json& labels = container.at("Config").at("Labels");
  return {BridgePlan(Network::parse(labels.at("weir.subnet").get<std::string>())),
          Account::parse(labels.at("weir.account").get<std::string>()),
          container.at("Config").at("Image"),
          labels.at("weir.settings"),
          labels.value("weir.roots", ""),
          labels.contains("weir.on_alert")};
}

void start_and_await(const Engine& engine, const std::string& name, const std::string& what) {
  Attachment output = attach(engine, name, false, false);
  engine.post("/containers/" + name + "/start");
  output.expect_line(what + " did not start");
}

void limit_memory(Json& host, const MemoryLimit& limit, const EngineTraits& engine) {
  if (limit.bytes == 0 || !engine.limits_resources) return;
  host["Memory"] = limit.bytes;
  // Memory and swap together. Where the kernel cannot count swap, all but -1 draws a warning.
  host["MemorySwap"] = engine.limits_swap ? Json(limit.bytes) : Json(-1);
}

Json gateway_config(const Installation& installation, const GatewaySettings& settings,
                    const RunningGateway& gateway, const Uplink& uplink, const LogPlace& log) {
  std::vector<std::string> arguments = {"_gateway", "--subnet=" + gateway.plan.subnet().text(),
                                        "--account=" + gateway.account.text(),
                                        "--synthetic-range=" + settings.synthetic_range.text()};
  if (gateway.plan.has_bridge()) arguments.push_back("--router=" + uplink.router.text());
  if (settings.resolver) arguments.push_back("--resolver=" + settings.resolver->text());
  if (settings.threads != 0) arguments.push_back("--threads=" + std::to_string(settings.threads));

  for (const std::string& hosts : settings.parent_exclusions)
    arguments.push_back("--parent-exclude=" + hosts);
  arguments.insert(arguments.end(), settings.limit_flags.begin(), settings.limit_flags.end());
  Json config = installation.helper_config(Role::gateway, gateway.image, std::move(arguments));
  config["Labels"].update({{"weir.subnet", gateway.plan.subnet().text()},
                           {"weir.account", gateway.account.text()},
                           {"weir.settings", gateway.settings},
                           {"weir.roots", gateway.own_roots},
                           {"weir.age", age_of_this_binary()}});
  if (gateway.quarantines_on_alert) config["Labels"]["weir.on_alert"] = "quarantine";
  // A volume that nothing else mounts, and that is removed with the container.
  config["HostConfig"]["Mounts"].push_back(
      {{"Type", "volume"},
       {"Target", kKeysFolder},
       {"VolumeOptions", {{"Labels", installation.labels(Role::gateway)}}}});
  installation.use_hosts_users(config);
  Json& host = config["HostConfig"];
  host["Binds"].push_back(log.source + ":" + kLogFolder + ":z");
  // For the keys, which a remapping engine gives to its own root.
  host["CapAdd"] = {"SETUID", "SETGID", "SETPCAP", "DAC_OVERRIDE"};
  host["NetworkMode"] = kHostUplink;
  if (gateway.plan.has_bridge()) {
    host["NetworkMode"] = installation.bridge_name();
    host["CapAdd"].push_back("NET_ADMIN");
    host["Sysctls"] = {{"net.ipv4.ip_forward", "0"}, {"net.ipv4.ip_unprivileged_port_start", "0"}};
    config["NetworkingConfig"]["EndpointsConfig"][installation.bridge_name()] = {
        {"IPAMConfig", {{"IPv4Address", gateway.plan.gateway().text()}}}};
  }
  limit_memory(host, settings.memory.value_or(MemoryLimit()), installation.engine().traits());
  host["ReadonlyRootfs"] = true;
  host["RestartPolicy"] = {{"Name", "on-failure"}};
  host["LogConfig"] = {{"Type", "json-file"}, {"Config", {{"max-size", "1m"}}}};
  return config;
}

void apply_machine_settings(const Installation& installation, const MachineSettings& machine,
                            const LogPlace& log, Json& config) {
  config["Labels"]["weir.machine"] = machine.digest();
  if (const auto ceiling = machine.ceiling_policy();
      ceiling && !ceiling->packages().advisories.empty())
    AdvisoryStore(installation.state() / kAdvisoriesFolder).load_all(*ceiling);
  const std::filesystem::path folder =
      machine.second_log_for(installation.state(), installation.state() / "log" / kLogName)
          .parent_path();
  if (folder.empty()) return;
  prepare_second_log(installation, gateway_image_name(), log, folder);
  config["HostConfig"]["Binds"].push_back(folder.string() + ":" + kSecondLogFolder + ":z");
  config["Cmd"].push_back("--second-log");
}

bool any_quarantines_on_alert(const GatewaySettings& settings, const MachineSettings& machine) {
  const auto ceiling = settings.ceiling.empty()
                           ? machine.ceiling_policy()
                           : load_policy(decode_source(settings.ceiling), machine.ceiling_policy());
  return ceiling && ceiling->quarantines_on_alert();
}

// A published port would depend on which of the gateway's networks Docker picks for it.
void start_admin_relay(const Installation& installation, const GatewaySettings& settings,
                       const RunningGateway& gateway) {
  remove_container(installation.engine(), installation.admin_name());
  if (!settings.admin) return;
  Json config = installation.relay_config(
      gateway.image, gateway.account,
      {"_relay", "--forward=" + settings.admin->text() + "=" + kAdminSocket});
  config["HostConfig"]["RestartPolicy"] = {{"Name", "on-failure"}};
  Container relay(installation.engine(), installation.admin_name(), config);
  start_and_await(installation.engine(), relay.id(), "the admin port");
  relay.keep();
}

// Gives the gateway each index of advisories that it does not have yet. A mount would not do, since
// the engine may not see the state folder.
void deliver_advisories(const Installation& installation, bool is_new) {
  namespace fs = std::filesystem;
  const fs::path folder = installation.state() / kAdvisoriesFolder;
  std::error_code none;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, none)) {
    if (entry.path().extension() != ".index") continue;
    const fs::path receipt = fs::path(entry.path()).replace_extension(".delivered");
    const std::string stamp = std::to_string(entry.last_write_time().time_since_epoch().count());
    if (!is_new && fs::exists(receipt) && read_file(receipt) == stamp) continue;
    Tar index;
    index.add_file((kAdvisoriesFolder / entry.path().filename()).string(), read_file(entry.path()),
                   0444);
    unpack_into(installation.engine(), installation.gateway_name(), std::move(index), kKeysFolder);
    replace_file(receipt, stamp, 0600);
  }
}

void remove_gateway(const Installation& installation) {
  // Stopped first, so that it writes its last records.
  installation.engine().post("/containers/" + installation.gateway_name() + "/stop");
  remove_container(installation.engine(), installation.gateway_name());
}

// Rootless Podman's bridges are slow, and need a program that it may not have.
bool uses_bridge(const Engine& engine, const GatewaySettings& settings) {
  if (!settings.uplink.empty()) return settings.uplink != kHostUplink;
  return !engine.traits().is_podman || !engine.traits().is_rootless || settings.subnet;
}

// With no settings, it gets those of the last.
RunningGateway create_gateway(const Installation& installation,
                              const std::optional<GatewaySettings>& asked_for,
                              const MachineSettings& machine) {
  const Engine& engine = installation.engine();
  if (const std::string& objection = engine.traits().objection; !objection.empty())
    throw std::runtime_error("the seal cannot hold on this engine: " + objection);
  const GatewaySettings last = GatewaySettings::remembered(installation.state());
  const GatewaySettings& settings = asked_for ? *asked_for : last;
  if (settings.ceiling.empty() && !last.ceiling.empty())
    warn("the last gateway had a ceiling, and this one has none");
  if (settings.parent_proxy.empty() && !last.parent_proxy.empty())
    warn("the last gateway had a parent proxy, and this one goes direct");
  const AuthorityPem authority = open_authority(installation.state() / kAuthorityFolder);
  Tar keys;
  keys.add_file(kAuthorityCertificateFile, authority.certificate, 0400);
  keys.add_file(kAuthorityKeyFile, authority.key, 0400);
  keys.add_file(kUpstreamRootsFile, settings.extra_roots + system_roots(), 0400);
  keys.add_file(kCeilingFile, settings.ceiling, 0400);
  keys.add_file(kMachineCeilingFile, machine.ceiling, 0400);
  keys.add_file(kParentProxyFile, settings.parent_proxy, 0400);
  keys.add_file(kDeliveredSigningKey, installation.signing_key(), 0400);
  ensure_gateway_image(engine);
  const bool has_bridge = uses_bridge(engine, settings);
  const Uplink uplink = has_bridge ? ensure_uplink(installation, settings.uplink) : Uplink();
  const BridgePlan plan =
      has_bridge ? ensure_bridge(installation, settings.subnet, settings.synthetic_range)
                 : BridgePlan::without_bridge();
  const LogPlace log = prepare_log_place(installation, gateway_image_name());
  RunningGateway gateway{plan,
                         log.account,
                         gateway_image_name(),
                         settings.text(),
                         authority.certificate + settings.extra_roots,
                         any_quarantines_on_alert(settings, machine)};
  // Holders are remapped and the gateway is not. On the host, only root can reach a volume.
  const std::string in_memory = engine.traits().remaps_users
                                    ? "mode=777"
                                    : "mode=700,uid=" + std::to_string(gateway.account.user);
  engine.post("/volumes/create",
              {{"Name", installation.volume_name()},
               {"Labels", installation.labels(Role::gateway)},
               {"DriverOpts", {{"type", "tmpfs"}, {"device", "tmpfs"}, {"o", in_memory}}}});
  Json config = gateway_config(installation, settings, gateway, uplink, log);
  apply_machine_settings(installation, machine, log, config);
  Container container(engine, installation.gateway_name(), config);
  container.unpack(std::move(keys), kKeysFolder);
  deliver_advisories(installation, true);
  if (has_bridge) {
    engine.post("/networks/" + url_escaped(uplink.name) + "/connect",
                {{"Container", container.id()}});
  }
  // Some damage to the settings shows only when the gateway reads them.
  const std::string file = quote(GatewaySettings::file_in(installation.state()).string());
  start_and_await(engine, installation.gateway_name(),
                  asked_for || last.text().empty()
                      ? "the gateway"
                      : "with the settings in " + file + ", the gateway");
  start_admin_relay(installation, settings, gateway);
  container.keep();
  settings.remember(installation.state());
  return gateway;
}

RunningGateway replace_gateway(const Installation& installation,
                               const std::optional<GatewaySettings>& asked_for,
                               const MachineSettings& machine, std::string_view why) {
  // First, so that damaged state does not cost the sandboxes the gateway that they have, and so
  // that they are without one for as short a time as can be.
  GatewaySettings::remembered(installation.state());
  installation.signing_key();
  open_authority(installation.state() / kAuthorityFolder);
  ensure_gateway_image(installation.engine());
  machine.second_log_for(installation.state(), installation.state() / "log" / kLogName);
  throw_if_interrupted();
  if (!why.empty()) inform("replacing the gateway, " + std::string(why));
  const Finishing finishing;
  remove_gateway(installation);
  return create_gateway(installation, asked_for, machine);
}

void restart_gateway(const Installation& installation) {
  // Its own copy may be of a key that has been lost or replaced since.
  Tar keys;
  keys.add_file(kDeliveredSigningKey, installation.signing_key(), 0400);
  unpack_into(installation.engine(), installation.gateway_name(), std::move(keys), kKeysFolder);
  start_and_await(installation.engine(), installation.gateway_name(), "the gateway");
}

RunningGateway find_or_start_gateway(const Installation& installation,
                                     const std::optional<GatewaySettings>& settings) {
  const Json container = inspect_gateway(installation);
  const auto last = [&] { return GatewaySettings::remembered(installation.state()); };
  const MachineSettings machine = MachineSettings::read();
  if (container.is_null()) return create_gateway(installation, settings, machine);

  RunningGateway gateway = describe(container);
  const bool runs = container.at("State").at("Running");
  // A stopped gateway keeps its settings, unless others are asked for.
  const bool takes_others =
      !runs && settings && !settings->text().empty() &&
      (settings->text() != gateway.settings || settings->parent_proxy != last().parent_proxy);
  const bool is_older =
      !gateway.image.ends_with(gateway_image_name()) &&
      container.at("Config").at("Labels").value("weir.age", "") < age_of_this_binary();
  const bool is_outdated =
      container.at("Config").at("Labels").value("weir.machine", "") != machine.digest();
  if (takes_others || is_older || is_outdated || container.at("State").at("Status") == "created") {
    const char* why = is_older ? "which an older weir started" : "since /etc/weir has changed";
    return replace_gateway(installation, takes_others ? settings : std::nullopt, machine,
                           runs ? why : "");
  }
  if (!runs) restart_gateway(installation);
  return gateway;
}

}  // namespace

RunningGateway ensure_gateway(const Installation& installation,
                              const std::optional<GatewaySettings>& settings) {
  const Fd lock = lock_state(installation);
  RunningGateway gateway = find_or_start_gateway(installation, settings);
  deliver_advisories(installation, false);
  keep_log_copied(installation);
  return gateway;
}

void update_advisories(const Installation& installation) {
  const Fd lock = lock_state(installation);
  if (!inspect_gateway(installation).is_null()) deliver_advisories(installation, false);
}

void take_down(const Installation& installation,
               const std::function<void(const std::vector<std::string>&)>& announce) {
  const Engine& engine = installation.engine();
  const Fd lock = lock_state(installation);
  std::vector<std::string> sandboxes;
  for (const Json& agent : installation.containers(Role::agent)) {
    if (agent.at("Labels").contains(kKeptLabel) && agent.at("State") == "exited") continue;
    if (is_kept_in_quarantine(installation, agent.at("Id"))) continue;
    if (!agent.at("Names").empty())
      sandboxes.push_back(agent["Names"][0].get<std::string>().substr(1));
    remove_container(engine, agent.at("Id"));
  }
  for (const Json& holder : installation.containers(Role::holder)) {
    remove_container(engine, holder.at("Id"));
  }
  for (const Json& relay : installation.containers(Role::relay))
    remove_container(engine, relay.at("Id"));
  if (!inspect_gateway(installation).is_null()) remove_gateway(installation);
  close_log_place(installation);
  // Attached containers stay, with no network, for weir detach.
  const Json bridge = engine.find("/networks/" + installation.bridge_name());
  const Json attached =
      bridge.is_null() ? Json::object() : bridge.value("Containers", Json::object());
  for (const auto& [id, endpoint] : attached.items()) {
    engine.post("/networks/" + installation.bridge_name() + "/disconnect",
                {{"Container", id}, {"Force", true}});
    inform(endpoint.value("Name", id) +
           " has no network until weir detach or weir attach is run on it");
  }
  engine.remove("/networks/" + installation.bridge_name());
  engine.remove("/networks/" + installation.uplink_name());
  // With the keys of a gateway that was removed by hand.
  for (const Json& volume : installation.volumes(Role::gateway))
    engine.remove("/volumes/" + volume.at("Name").get<std::string>());
  engine.remove("/volumes/" + installation.volume_name());
  announce(sandboxes);
  for (const SandboxStatus& kept : kept_in_quarantine(installation))
    inform(kept.name + " is in quarantine, and is kept; docker rm -fv removes it");
  if (std::filesystem::exists(installation.state()))
    GatewaySettings::remembered(installation.state()).safeguards().remember(installation.state());
}

}  // namespace weir
