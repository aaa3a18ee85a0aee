#include "cli/wrap/host_gateway.hpp"

#include <sys/file.h>

#include <csignal>
#include <set>
#include <thread>

#include "base/digest.hpp"
#include "base/files.hpp"
#include "base/trace.hpp"
#include "docker/engine/background.hpp"
#include "docker/engine/waiting.hpp"
#include "docker/machine_settings.hpp"
#include "gateway/serve.hpp"
#include "net/sockets.hpp"

namespace weir {
namespace {

constexpr const char* kSocketName = "socket";
constexpr const char* kPresenceName = "presence";
constexpr std::string_view kStarted = "started\n";
constexpr std::string_view kLogIsInUse = "in use: ";

Fd open_folder(const std::filesystem::path& folder) {
  return Fd(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

std::string path_in(const Fd& folder, const std::string& name) {
  return "/proc/self/fd/" + std::to_string(folder.get()) + "/" + name;
}

Fd open_presence(const Fd& folder) {
  return Fd(check(::openat(folder.get(), kPresenceName, O_RDWR | O_CREAT | O_CLOEXEC, 0600),
                  "open a lock in the state folder"));
}

// It keeps the lock until the process has ended, so the next one to come waits for that.
void stop_when_alone(const Fd& folder) {
  std::thread([&folder] {
    const Fd presence = open_presence(folder);
    ::flock(presence.get(), LOCK_EX);
    ::kill(::getpid(), SIGINT);
    while (true) ::pause();
  }).detach();
}

void add_if_running(const std::filesystem::path& path, TimeLimit patience,
                    std::vector<AskGateway>& found) {
  const auto folder = std::make_shared<Fd>(open_folder(path));
  if (!try_connect_unix(path_in(*folder, kSocketName))) return;
  found.emplace_back([folder, patience](const ControlRequest& request) {
    ControlClient gateway(path_in(*folder, kSocketName));
    if (patience) gateway.set_patience(*patience);
    const auto reply = gateway.try_to_ask(encode(request));
    return reply ? std::optional(decode_reply(*reply)) : std::nullopt;
  });
}

}  // namespace

HostGateway::HostGateway(const StateFlag& state, const GatewayFlags& flags,
                         const std::filesystem::path& log) {
  const GatewaySettings wanted = flags.settings();
  const std::string settings =
      wanted.text() + "\n" + sha256_hex(wanted.parent_proxy) + MachineSettings::read().digest();
  const std::filesystem::path folder =
      state.folder() / "wrap" / sha256_hex(log.string()).substr(0, 16);
  std::filesystem::create_directories(folder);
  std::filesystem::permissions(folder, std::filesystem::perms::owner_all);
  folder_ = open_folder(folder);
  presence_ = open_presence(folder_);
  ::flock(presence_.get(), LOCK_SH);
  const Fd turn = open_folder(folder);
  ::flock(turn.get(), LOCK_EX);
  if (!connect_unix(path_of(kSocketName))) {
    replace_file(folder / "settings", settings, 0600);
    start(state, flags, log);
  } else if (read_file(folder / "settings") != settings) {
    throw InputError(
        "another weir wrap writes this log, and has other flags for its gateway, or an earlier "
        "/etc/weir; "
        "give the same ones, or another --log");
  }
}

void HostGateway::start(const StateFlag& state, const GatewayFlags& flags,
                        const std::string& log) const {
  const BridgePlan plan = BridgePlan::without_bridge();
  const Network synthetic_range = GatewaySettings().synthetic_range;
  Service service{.gateway = flags.options(state, log),
                  .control = {{path_of(kSocketName), synthetic_range, plan.sandbox_range()}}};
  service.gateway.proxy = {plan.gateway(), kProxyPort};
  service.gateway.has_listeners = false;
  service.gateway.closed.entries = {{plan.subnet()}, {synthetic_range}};
  std::pair<Fd, Fd> ends = socket_pair();
  Fd& report = ends.second;
  const Fd trace(flags.recording.verbose() ? ::dup(STDERR_FILENO) : -1);
  service.ready = [&](const Gateway&) {
    stop_when_alone(folder_);
    write_all(std::exchange(report, {}).get(), kStarted);
  };
  run_in_background({folder_.get(), report.get(), trace.get()}, [&] {
    is_tracing = trace && ::dup2(trace.get(), STDERR_FILENO) >= 0;
    try {
      serve(std::move(service));
    } catch (const LogInUse& error) {
      write_all(report.get(), std::string(kLogIsInUse) + error.what());
    } catch (const std::exception& error) {
      write_all(report.get(), error.what());
    }
  });
  report = Fd();
  std::string said;
  while (read_some(ends.first.get(), said)) {
  }
  if (said.starts_with(kLogIsInUse)) throw LogInUse(said.substr(kLogIsInUse.size()));
  if (said != kStarted) throw std::runtime_error("the gateway did not start: " + said);
}

std::string HostGateway::path_of(const std::string& name) const { return path_in(folder_, name); }

ControlClient HostGateway::connect() const { return ControlClient(path_of(kSocketName)); }

std::vector<AskGateway> running_host_gateways(const std::filesystem::path& state) {
  std::vector<AskGateway> found;
  std::error_code none;
  for (const auto& entry : std::filesystem::directory_iterator(state / "wrap", none))
    add_if_running(entry.path(), std::nullopt, found);
  return found;
}

// Each keeps its folder open. A process in a sandbox could pretend to, so only the host's count.
std::vector<AskGateway> all_host_gateways() {
  namespace fs = std::filesystem;
  std::error_code hidden;
  const fs::path ours = fs::read_symlink("/proc/self/ns/pid", hidden);
  std::set<fs::path> seen;
  std::vector<AskGateway> found;
  for (const auto& process : fs::directory_iterator("/proc", hidden)) {
    if (fs::read_symlink(process.path() / "ns/pid", hidden) != ours) continue;
    for (fs::directory_iterator file(process.path() / "fd", hidden);
         !hidden && file != fs::directory_iterator(); file.increment(hidden)) {
      std::error_code gone;
      const fs::path folder = fs::read_symlink(*file, gone);
      // Another user's gateway must not be able to keep us waiting.
      if (folder.parent_path().filename() == "wrap" && seen.insert(folder).second)
        add_if_running(*file, std::chrono::seconds(3), found);
    }
  }
  return found;
}

}  // namespace weir
