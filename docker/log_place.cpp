#include "docker/log_place.hpp"

#include <fcntl.h>

#include <random>

#include <nlohmann/json.hpp>

#include "base/files.hpp"
#include "base/process.hpp"
#include "docker/engine/background.hpp"
#include "docker/image.hpp"

namespace weir {
namespace {

Json log_helper(const Installation& installation, const std::string& image,
                std::vector<std::string> arguments) {
  Json config = installation.helper_config(Installation::Role::relay, image, std::move(arguments));
  config["HostConfig"]["Binds"] = Json::array();
  config["HostConfig"]["CapAdd"] = {"CHOWN", "DAC_OVERRIDE", "SETUID", "SETGID", "SETPCAP"};
  config["HostConfig"]["LogConfig"] = {{"Type", "none"}};
  installation.use_hosts_users(config);
  return config;
}

Account account_for_volume(const Installation& installation) {
  return installation.engine().traits().is_rootless ? Account() : kAccountForRoot;
}

bool has_log_volume(const Installation& installation) {
  return !installation.engine().find("/volumes/" + installation.log_volume_name()).is_null();
}

// The gateway writes the log as the user who started it, so that they can read it.
void hand_over(const std::filesystem::path& folder) {
  for (const auto& path : {folder, folder / kLogName}) {
    if (::geteuid() != 0 || !std::filesystem::exists(path)) continue;
    check(::lchown(path.c_str(), kAccountForRoot.user, kAccountForRoot.group),
          "hand " + path.string() + " to the gateway");
  }
}

// Nothing if the engine has no such folder, or another one of that name.
std::optional<Account> owner_in_a_container(const Installation& installation,
                                            const std::string& image,
                                            const std::filesystem::path& folder) {
  const std::string mark = ".mark-" + std::to_string(std::random_device()());
  Json config = log_helper(installation, image, {"_owner", "--mark=" + mark});
  // Unlike Binds, this does not make a folder that is missing. Nor can it label one.
  config["HostConfig"]["Mounts"] = {{{"Type", "bind"}, {"Source", folder}, {"Target", kLogFolder}}};
  config["HostConfig"]["SecurityOpt"] = {"no-new-privileges", "label=disable"};
  replace_file(folder / mark, "", 0600);
  const auto remove = [&](const std::string* name) { ::unlink((folder / *name).c_str()); };
  const std::unique_ptr<const std::string, decltype(remove)> removal(&mark, remove);
  try {
    const Container helper(installation.engine(), "", config);
    Attachment output = attach(installation.engine(), helper.id(), false, false);
    installation.engine().post(helper.path() + "/start");
    const std::string owner = output.expect_line("cannot look at the log from the engine");
    return owner.empty() ? std::nullopt : std::optional(Account::parse(owner));
  } catch (const EngineError&) {
    return std::nullopt;
  }
}

std::vector<std::string> copy_command(const Installation& installation) {
  return {"/proc/self/exe", "_copy_log", "--state=" + installation.state().string()};
}

// It takes the log's lock, which the follower holds until it finds that its feed has gone.
void copy_what_is_left(const Installation& installation) {
  remove_container(installation.engine(), installation.log_volume_name());
  output_of(copy_command(installation), {.errors = STDERR_FILENO}, std::chrono::minutes(10));
}

Json feed_config(const Installation& installation, bool follows) {
  ensure_gateway_image(installation.engine());
  // One that a killed follower has left.
  remove_container(installation.engine(), installation.log_volume_name());
  Json config = log_helper(installation, gateway_image_name(),
                           {"_feed_log", "--account=" + account_for_volume(installation).text()});
  if (follows) config["Cmd"].push_back("--follow");
  config.update({{"OpenStdin", true}, {"StdinOnce", true}});
  config["HostConfig"]["AutoRemove"] = true;
  config["HostConfig"]["Binds"] = {installation.log_volume_name() + ":" + kLogFolder + ":z"};
  return config;
}

}  // namespace

LogFeed::LogFeed(const Installation& installation, bool follows)
    : container(installation.engine(), installation.log_volume_name(),
                feed_config(installation, follows)),
      records(attach(installation.engine(), container.id(), true, false)) {
  installation.engine().post(container.path() + "/start");
}

LogPlace prepare_log_place(const Installation& installation, const std::string& image) {
  const std::filesystem::path folder = installation.state() / "log";
  close_log_place(installation);
  hand_over(folder);
  // Binds cannot name a path that holds a colon.
  const auto owner = folder.string().find(':') == std::string::npos
                         ? owner_in_a_container(installation, image, folder)
                         : std::nullopt;
  if (owner) return {folder, *owner};
  installation.engine().post("/volumes/create", {{"Name", installation.log_volume_name()}});
  // The gateway goes on from our last record, which this puts there.
  copy_what_is_left(installation);
  return {installation.log_volume_name(), account_for_volume(installation)};
}

void prepare_second_log(const Installation& installation, const std::string& image,
                        const LogPlace& first, const std::filesystem::path& folder) {
  hand_over(folder);
  const auto owner = owner_in_a_container(installation, image, folder);
  if (!owner || owner->user != first.account.user)
    throw InputError("/etc/weir/log.yaml asks for a log in " + quote(folder.string()) +
                     ", and this engine cannot write both there and in the state folder");
}

void keep_log_copied(const Installation& installation) {
  if (!has_log_volume(installation)) return;
  std::vector<std::string> command = copy_command(installation);
  command.emplace_back("--follow");
  run_in_background({}, [&] { replace_process(command); });
}

void close_log_place(const Installation& installation) {
  if (!has_log_volume(installation)) return;
  std::filesystem::create_directories(installation.state() / "log");
  copy_what_is_left(installation);
  installation.engine().remove("/volumes/" + installation.log_volume_name());
}

}  // namespace weir
