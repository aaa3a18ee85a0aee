#include "base/diagnostics.hpp"
#include "base/digest.hpp"
#include "base/environment.hpp"
#include "base/files.hpp"
#include "base/identity.hpp"
#include "base/process.hpp"
#include "base/repetition.hpp"
#include "certs/nss_database.hpp"
#include "cli/agent_setup.hpp"
#include "cli/closing_summary.hpp"
#include "cli/commands.hpp"
#include "cli/notifier.hpp"
#include "cli/provisions.hpp"
#include "cli/wrap/host_gateway.hpp"
#include "cli/wrap/wrapped_files.hpp"
#include "clients/relays.hpp"
#include "isolation/wrap/bubble.hpp"
#include "net/port_forwarding.hpp"
#include "net/sockets.hpp"
#include "policy/host_service.hpp"

namespace weir {
namespace {

// Joins the gateway to the ports of the host's loopback that the policy names.
class HostServices {
 public:
  HostServices(const HostGateway& gateway, const std::string& id,
               const std::vector<uint16_t>& ports) {
    for (const uint16_t port : ports)
      forward(loop_, listen_unix(gateway.path_of(host_service_socket(id, port))),
              std::to_string(port));
    if (!ports.empty()) thread_ = std::jthread([this] { loop_.run(); });
  }
  HostServices(const HostServices&) = delete;
  HostServices& operator=(const HostServices&) = delete;
  ~HostServices() { loop_.stop(); }

 private:
  EventLoop loop_;
  std::jthread thread_;
};

// From the flags of `weir wrap` to a sandbox.
class Wrap {
 public:
  explicit Wrap(CommandLine& line);
  int carry_out();
  void end_as_interrupted() const { bubble_->end_as_interrupted(); }

 private:
  void load_policy_and_command();
  HostGateway join_gateway() const;
  Lease lease(const FileView& view) const;
  void follow_notices(ControlClient& holder, const std::string& name);
  WrappedProgram program(const WrappedFiles& files);

  PolicyFlags policy_flags_;
  GatewayFlags gateway_flags_;
  StateFlag state_;
  std::vector<std::string> readable_;
  std::vector<std::string> writable_;
  std::optional<std::string> log_;
  std::string path_ = environment("PATH").value_or("/usr/local/bin:/usr/bin:/bin");

  std::shared_ptr<const Policy> policy_;
  std::optional<Profile> profile_;
  bool runs_the_program_ = false;
  std::optional<Bubble> bubble_;
  Launch launch_;
  AgentOptions& agent_ = launch_.agent;
};

Wrap::Wrap(CommandLine& line)
    : policy_flags_(line, PolicyFlags::Use::to_launch),
      gateway_flags_(line, kSandboxLogRate, kSandboxShare),
      state_(line) {
  line.option("--read", readable_, "PATH", "Let it read this too");
  line.option("--write", writable_, "PATH", "Let it change this too");
  line.option("-e,--env", agent_.variables, "NAME[=VALUE]", "Set a variable, or pass yours on");
  line.option("--name", agent_.name, "NAME", "The sandbox's name");
  line.option("--log", log_, "FILE", "The request log");
  line.refuse("-v", "use --read PATH or --write PATH");
  agent_.command = line.parse_up_to_command();
  if (log_ == "-" || log_ == "")
    throw InputError("--log takes a file; standard output is the program's");
}

void Wrap::load_policy_and_command() {
  if (agent_.command.empty() && !policy_flags_.given())
    throw InputError("name a command or an --agent: weir wrap [FLAGS] -- CMD...");
  PolicyFlags::Loaded loaded = policy_flags_.load({.secret_values = true});
  state_.index_advisories(*loaded.policy);
  state_.warn_of_failed_tests(*loaded.policy);
  launch_.policy = std::move(loaded.source);
  policy_ = std::move(loaded.policy);
  if (!policy_->agent().empty()) {
    profile_ = load_profile(policy_->agent());
    // With no command, or with only flags, they are the agent's.
    runs_the_program_ = agent_.command.empty() || agent_.command.front().starts_with('-');
    if (runs_the_program_)
      agent_.command.insert(agent_.command.begin(), profile_->command.begin(),
                            profile_->command.end());
  }
  if (agent_.command.empty()) throw InputError("name a command: weir wrap [FLAGS] -- CMD...");
}

HostGateway Wrap::join_gateway() const {
  if (log_) return {state_, gateway_flags_, followed(*log_)};
  const std::filesystem::path usual = followed(state_.default_log());
  try {
    return {state_, gateway_flags_, usual};
  } catch (const LogInUse&) {
    const std::filesystem::path other = followed(state_.wrap_log());
    inform("another gateway writes the usual log, so read this one's with weir logs --log " +
           other.string());
    return {state_, gateway_flags_, other};
  }
}

Lease Wrap::lease(const FileView& view) const {
  const std::string id = random_hex(32);
  const std::string program = std::filesystem::path(agent_.command.front()).filename();
  Provenance provenance{calling_user(), machine_name(), agent_.command};
  for (const FileView::Mount& mount : view.mounts)
    provenance.mounts.push_back(mount.source.string() + ":" + mount.target.string() +
                                (mount.writable ? "" : ":ro"));
  return {.name = agent_.name.empty() ? program + "-" + id.substr(0, 6) : agent_.name,
          .id = id,
          .image = program,
          .address = {},
          .policy = launch_.policy,
          .provenance = std::move(provenance),
          .takes_notices = true};
}

void Wrap::follow_notices(ControlClient& holder, const std::string& name) {
  const Notifier notify(policy_flags_.notify_command(), bubble_->has_terminal());
  holder.take_notices([this, notify, name](const std::string& line) {
    const Notice notice = decode_notice(line);
    if (notice.kind != Notice::Kind::asked)
      bubble_->set_frozen(notice.kind == Notice::Kind::quarantined);
    notify(name, notice);
  });
}

WrappedProgram Wrap::program(const WrappedFiles& files) {
  WrappedProgram program{agent_.command, agent_.variables, std::filesystem::current_path(), {}};
  std::vector<std::string>& variables = program.variables;
  variables.insert(variables.begin(),
                   {"TERM", "COLORTERM", "LANG", "LC_ALL", "TZ", "USER", "LOGNAME"});
  variables = with_inherited_values(std::move(variables));
  std::erase_if(variables,
                [](const std::string& one) { return one.find('=') == std::string::npos; });
  set_default(variables, "HOME", files.home());
  set_default(variables, "PATH", path_ + ":" + (files.home() / ".local/bin").string());
  set_default(variables, "NPM_CONFIG_PREFIX", files.home() / ".local");
  set_default(variables, "GIT_CONFIG_SYSTEM", kGitSettings);
  const std::string roots = state_.authority().certificate + gateway_flags_.upstream.extra_roots();
  const ClientTrust trust(roots, kTrustFolder, policy_->inspects_all_tls());
  point_at_gateway(variables, BridgePlan::without_bridge(), trust, machine_name());

  Furniture& furniture = launch_.furniture;
  if (profile_ || std::filesystem::exists(".git")) take_git_identity(furniture);
  if (files.home_is_new()) furniture.files.merge(furniture.first_files);
  furniture.files.insert(trust.files.begin(), trust.files.end());
  furniture.files[kGitSettings] = furniture.git_settings();
  furniture.files[kNssDatabase] = nss_database(roots);
  for (const auto& [name, contents] : furniture.files) {
    if (!files.is_the_hosts(files.home() / name)) program.files[files.home() / name] = contents;
  }
  return program;
}

int Wrap::carry_out() {
  load_policy_and_command();
  state_.create();
  WrappedFiles files(readable_, writable_, state_.folder(), launch_.policy);
  files.protect(gateway_flags_.ceiling.load().source, log_);
  files.check_program(agent_.command.front());
  keep_off_path(files.writable());
  Provisions provisions(launch_, policy_, profile_,
                        {state_.folder(), policy_flags_.trusts_commands(), files.writable()},
                        runs_the_program_);
  const HostGateway gateway = join_gateway();
  // From here on a signal is the program's, and must not end us before the project is tidied.
  const SignalQueue signals(
      {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGWINCH, SIGTSTP});
  if (profile_) files.arrange_for(*profile_);
  const FileView view = files.view();
  Bubble& bubble = bubble_.emplace(view);
  raise_descriptor_limit();
  const Lease wanted = lease(view);
  const HostServices services(gateway, wanted.id, host_service_ports(policy_->rules()));
  ControlClient holder = gateway.connect();
  follow_notices(holder, wanted.name);
  const auto granted = holder.try_to_lease(wanted, bubble.take_network());
  const std::string error = granted ? decode_reply(*granted).error : "the gateway has ended";
  if (!error.empty()) throw std::runtime_error("the program was not started: " + error);

  const auto keep_up = [&](const std::stop_token& stop) {
    const auto ask = [&](ControlRequest request) {
      request.sandbox = wanted.id;
      const auto reply = gateway.connect().try_to_ask(encode(request));
      return reply ? std::optional(decode_reply(*reply)) : std::nullopt;
    };
    provisions.keeper().keep_up(ask, stop);
  };
  keep_up({});
  std::jthread upkeep;
  if (provisions.keeper().has_upkeep())
    upkeep = repeat_every(std::chrono::milliseconds(200), keep_up);
  const int status = bubble.run(program(files), signals, holder);
  upkeep = {};
  const ControlRequest release{
      .kind = ControlRequest::Kind::release, .cause = cause_of_exit(status), .exit_code = status};
  if (const auto account = holder.try_to_ask(encode(release))) {
    print_closing_summary(decode_reply(*account).refusals);
  } else {
    warn("the gateway ended before the program did, which had no network from then on");
  }
  return status;
}

}  // namespace

int wrap_command(CommandLine& line) {
  Wrap wrap(line);
  const int status = wrap.carry_out();
  if (status == 128 + SIGINT) wrap.end_as_interrupted();
  return status;
}

int init_command(CommandLine& line) {
  std::string channel;
  line.option("--channel", channel, "FD", "The socket to weir wrap");
  line.parse();
  return run_as_init(static_cast<int>(parse_decimal(channel).value_or(0)));
}

}  // namespace weir
