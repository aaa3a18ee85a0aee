#include "docker/adoption.hpp"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "base/files.hpp"
#include "docker/agent_config.hpp"
#include "docker/doctor/examination.hpp"
#include "docker/engine/background.hpp"
#include "docker/engine/fitness.hpp"
#include "docker/gateway_control.hpp"
#include "docker/holder_container.hpp"
#include "docker/provenance.hpp"
#include "docker/quarantine.hpp"
#include "docker/secrets.hpp"

namespace weir {
namespace {

namespace fs = std::filesystem;
using Role = Installation::Role;

// What an attached container had before, for weir detach.
fs::path notes_on(const Installation& installation, const std::string& id) {
  return installation.state() / "attached" / id;
}

Json inspect(const Engine& engine, const std::string& name) {
  Json container = engine.find("/containers/" + url_escaped(name) + "/json");
  if (container.is_null()) throw InputError("there is no container " + quote(name));
  return container;
}

std::string name_of(const Json& container) {
  return container.at("Name").get<std::string>().substr(1);
}

void refuse_if_quarantined(const Installation& installation, const Json& container) {
  if (is_kept_in_quarantine(installation, container.at("Id")))
    throw InputError(name_of(container) + " is in quarantine; run weir release on it first");
}

void leave_networks(const Engine& engine, const std::string& id) {
  const Json networks = inspect(engine, id).at("NetworkSettings").at("Networks");
  for (const auto& [name, endpoint] : networks.items()) {
    if (name == "none" && engine.traits().is_podman) continue;
    engine.post("/networks/" + url_escaped(name) + "/disconnect",
                {{"Container", id}, {"Force", true}});
  }
}

void remove_holders_of(const Installation& installation, const std::string& id) {
  for (const Json& holder : installation.containers(Role::holder)) {
    if (has_joined(installation.engine(), holder, id))
      remove_container(installation.engine(), holder.at("Id"));
  }
}

// The variables that `weir run` would set, as NAME=VALUE.
std::vector<std::string> variables_for(const std::string& namespace_id,
                                       const RunningGateway& gateway, const ClientTrust& trust,
                                       const Adoption& adoption) {
  std::vector<std::string> variables = with_placeholders({}, adoption.secrets).variables;
  point_at_gateway(variables, gateway.plan, trust, namespace_id.substr(0, 12));
  return variables;
}

bool deliver_trust(const Engine& engine, const std::string& id, const RunningGateway& gateway,
                   const Adoption& adoption) {
  const ClientTrust trust(gateway.own_roots, kTrustFolder);
  Tar files;
  for (const auto& [path, contents] : trust.files) files.add_file(path, contents, 0644);
  std::string script;
  for (std::string_view variable : variables_for(id, gateway, trust, adoption)) {
    script.append("export ").append(take_until(variable, '='));
    script.append("='").append(variable).append("'\n");
  }
  files.add_file(std::string(kTrustFolder) + "/env", script, 0644);
  try {
    unpack_into(engine, id, std::move(files), "/");
    return true;
  } catch (const EngineError&) {
    return false;
  }
}

void lift_isolation(const Installation& installation, const Json& container,
                    const std::string& resolver_settings) {
  const Engine& engine = installation.engine();
  ensure_gateway_image(engine);
  Json config = installation.helper_config(Role::holder, gateway_image_name(),
                                           {"_unseal", "--resolver-settings=" + resolver_settings});
  Json& host = config["HostConfig"];
  const bool runs = container.at("State").at("Running");
  host["NetworkMode"] = runs ? "container:" + container.at("Id").get<std::string>() : "none";
  host["Binds"] = Json::array();
  if (const std::string file = container.value("ResolvConfPath", ""); !file.empty())
    host["Binds"].push_back(file + ":" + kRestoredResolverFile + ":z");
  const Container helper(engine, "", config);
  Attachment output = attach(engine, helper.id(), false, false);
  engine.post(helper.path() + "/start");
  output.expect_line("cannot remove the seal");
}

void restore(const Installation& installation, const std::string& id) {
  const Engine& engine = installation.engine();
  const Json notes = Json::parse(read_file(notes_on(installation, id)));
  remove_holders_of(installation, id);
  leave_networks(engine, id);
  lift_isolation(installation, inspect(engine, id), notes.value("resolver_settings", ""));
  for (const auto& [name, endpoint] : notes.at("networks").items()) {
    if (name == "none" && engine.traits().is_podman) continue;
    Json settings = Json::object();
    for (const char* key : {"IPAMConfig", "Aliases", "Links"})
      settings[key] = endpoint.value(key, Json());
    engine.post("/networks/" + url_escaped(name) + "/connect",
                {{"Container", id}, {"EndpointConfig", settings}});
  }
  fs::remove(notes_on(installation, id));
}

void refuse_unfit(const Installation& installation, const Json& container,
                  const Adoption& adoption) {
  const Engine& engine = installation.engine();
  const GuardedPaths guarded(&engine, installation.state(), adoption.policy);
  std::vector<std::string> objections = objections_to_container(engine, container, guarded);
  for (const Json& mount : container.value("Mounts", Json())) {
    const bool is_writable = mount.value("Type", "") == "bind" && mount.value("RW", false);
    if (const auto file = is_writable ? policy_file_in(mount.value("Source", ""), adoption.policy)
                                      : std::nullopt) {
      objections.push_back("it can write to " + quote(*file) +
                           "; keep the policy outside its mounts");
    }
  }
  if (container.at("State").at("Running") != true) objections.emplace_back("it is not running");
  if (container.at("HostConfig").value("NetworkMode", "").starts_with("container:")) {
    objections.emplace_back("it is on another container's network; attach that one");
  }
  // Rootless Podman's usual way out, which no command takes away.
  if (const std::string mode = container.at("HostConfig").value("NetworkMode", "");
      mode.starts_with("pasta") || mode.starts_with("slirp4netns")) {
    objections.emplace_back("its network cannot be taken away; start it with --network none");
  }
  if (container.at("Config").at("Labels").contains("weir.role"))
    objections = {"it is one of weir's own"};
  const std::string id = container.at("Id");
  for (const Json& other : installation.engine().get("/containers/json")) {
    if (!has_joined(engine, other, id)) continue;
    if (other.at("Labels").contains("weir.role"))
      throw InputError(name_of(container) + " is attached already");
    const Json joined = inspect(installation.engine(), other.at("Id"));
    for (const std::string& objection : objections_to_container(engine, joined, guarded)) {
      objections.push_back(name_of(joined) + " shares its network, and " + objection);
    }
  }
  if (!objections.empty())
    throw InputError("cannot seal " + name_of(container) + ": " + join(objections, ". Also, "));
}

// With no bridge it has no address to lose, so its holder stays behind in the old namespace.
bool has_restarted(const Installation& installation, const Json& container) {
  const fs::path path = notes_on(installation, container.at("Id"));
  const Json notes = Json::parse(fs::exists(path) ? read_file(path) : "", nullptr, false);
  return notes.contains("started_at") &&
         notes.at("started_at") != container.at("State").at("StartedAt");
}

void remove_stale_holders(const Installation& installation, const Json& container) {
  if (!has_restarted(installation, container)) return;
  for (const Json& holder : installation.containers(Role::holder)) {
    if (has_joined(installation.engine(), holder, container.at("Id")))
      remove_container(installation.engine(), holder.at("Id"));
  }
}

// No launcher stays, so this does, for as long as the holder.
void freeze_on_notice(const Installation& installation, HolderContainer& holder,
                      const std::string& id) {
  run_in_background({holder.fd()}, [&] {
    for (; holder.fd() >= 0; holder.receive()) {
      for (const Notice& notice : holder.take_notices()) follow_notice(installation, id, notice);
    }
  });
}

Lease lease_for(const Adoption& adoption, const Json& container) {
  Lease lease;
  lease.provenance = provenance_of(container);
  lease.takes_notices = true;
  lease.policy = adoption.policy;
  lease.outlives_launcher = true;
  return lease;
}

}  // namespace

bool attach_container(const Installation& installation, const std::string& name,
                      const Adoption& adoption) {
  const Engine& engine = installation.engine();
  const Json container = inspect(engine, name);
  refuse_if_quarantined(installation, container);
  remove_stale_holders(installation, container);
  refuse_unfit(installation, container, adoption);
  const RunningGateway gateway = ensure_examined_gateway(installation);
  const std::string id = container.at("Id");
  const fs::path path = notes_on(installation, id);
  // After a restart, the notes of the first time still hold.
  const bool is_first_time = !fs::exists(path);
  Json notes = !is_first_time ? Json::parse(read_file(path))
                              : Json{{"networks", container.at("NetworkSettings").at("Networks")}};
  notes["started_at"] = container.at("State").at("StartedAt");
  fs::create_directories(path.parent_path());
  replace_file(path, notes.dump(), 0600);
  try {
    leave_networks(engine, id);
    if (gateway.plan.has_bridge())
      engine.post("/networks/" + installation.bridge_name() + "/connect", {{"Container", id}});
    HolderContainer holder(installation, gateway, id);
    holder.start();
    Lease lease = lease_for(adoption, container);
    lease.name = name_of(container);
    lease.id = id;
    lease.image = container.at("Config").at("Image");
    lease.is_attached = true;
    holder.isolate(std::move(lease), adoption.links, [&](const std::string& resolver_settings) {
      notes.emplace("resolver_settings", resolver_settings);
      replace_file(path, notes.dump(), 0600);
    });
    freeze_on_notice(installation, holder, id);
    holder.keep();
  } catch (const std::exception&) {
    // One that was already shut in must not be let out by a failure.
    if (is_first_time) {
      restore(installation, id);
    } else {
      leave_networks(engine, id);
    }
    throw;
  }
  return deliver_trust(engine, id, gateway, adoption);
}

void hold_namespace(const Installation& installation, const std::string& name,
                    const Adoption& adoption, const fs::path& folder) {
  const Engine& engine = installation.engine();
  for (const fs::path& written : {folder, folder / "trust"}) {
    if (fs::is_symlink(written))
      throw InputError(quote(written.string()) +
                       " is a link, which an agent may have left; remove it");
  }
  const RunningGateway gateway = ensure_examined_gateway(installation);
  Json container = engine.find("/containers/" + url_escaped(name) + "/json");
  if (container.is_null()) {
    HolderContainer holder(installation, gateway);
    holder.start();
    Lease lease = lease_for(adoption, Json::object());
    lease.name = name;
    lease.id = holder.id();
    lease.image = "-";
    holder.isolate(std::move(lease), adoption.links);
    // Only now can anything join it by that name.
    engine.post("/containers/" + holder.id() + "/rename?name=" + url_escaped(name));
    freeze_on_notice(installation, holder, holder.id());
    holder.keep();
    container = {{"Id", holder.id()}};
  } else {
    if (container.at("Config").at("Labels").value("weir.role", "") != "holder")
      throw InputError("another container has the name " + quote(name));
    ControlRequest request{.kind = ControlRequest::Kind::reload, .sandbox = name};
    request.lease.policy = adoption.policy;
    const auto reply = ask_gateway(installation, request);
    if (!reply || !reply->error.empty())
      throw InputError(name +
                       " is there, and is not sealed by this gateway; run weir detach on it");
  }
  const ClientTrust trust(gateway.own_roots, kTrustFolder);
  fs::create_directories(folder / "trust");
  fs::permissions(folder / "trust", fs::perms(0755));
  for (const auto& [path, contents] : trust.files)
    replace_file(folder / "trust" / fs::path(path).filename(), contents, 0644);
  replace_file(folder / "env",
               join(variables_for(container.at("Id"), gateway, trust, adoption), "\n") + "\n",
               0644);
}

std::string detach_container(const Installation& installation, const std::string& name) {
  const Json container = inspect(installation.engine(), name);
  const std::string id = container.at("Id");
  refuse_if_quarantined(installation, container);
  if (fs::exists(notes_on(installation, id))) {
    restore(installation, id);
    return name_of(container) + " is back on its own networks, unfiltered";
  }
  const Json holders = installation.containers(Role::holder);
  if (std::ranges::none_of(holders, [&](const Json& holder) { return holder.at("Id") == id; })) {
    throw InputError(name_of(container) + " was neither attached nor made by weir hold");
  }
  remove_container(installation.engine(), id);
  return name_of(container) + " is removed, and what had joined it has no network";
}

std::vector<SandboxStatus> unisolated_containers(const Installation& installation,
                                                 const std::vector<SandboxStatus>& leased) {
  std::vector<SandboxStatus> unsealed;
  std::error_code none_attached;
  for (const auto& notes :
       fs::directory_iterator(installation.state() / "attached", none_attached)) {
    const std::string id = notes.path().filename();
    const Json container = installation.engine().find("/containers/" + id + "/json");
    if (container.is_null() || container.at("State").at("Running") != true ||
        (std::ranges::count(leased, id, &SandboxStatus::id) > 0 &&
         !has_restarted(installation, container)))
      continue;
    unsealed.push_back({name_of(container), id, container.at("Config").at("Image"), "-"});
  }
  return unsealed;
}

}  // namespace weir
