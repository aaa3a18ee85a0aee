#include <sys/stat.h>

#include <list>

#include "audit/log_file.hpp"
#include "base/diagnostics.hpp"
#include "base/files.hpp"
#include "cli/agent_setup.hpp"
#include "cli/closing_summary.hpp"
#include "cli/commands.hpp"
#include "cli/docker_flags.hpp"
#include "cli/notifier.hpp"
#include "cli/provisions.hpp"
#include "cli/shared_flags.hpp"
#include "docker/gateway_control.hpp"
#include "docker/mount_guard.hpp"
#include "docker/mounts.hpp"
#include "docker/preset_addresses.hpp"
#include "docker/project.hpp"
#include "docker/secrets.hpp"
#include "policy/host_service.hpp"

namespace weir {
namespace {

// From the flags of `weir run` to a sandbox.
class Run {
 public:
  explicit Run(CommandLine& line);
  int carry_out();

 private:
  const Installation& installation();
  void take_words(const std::string& agent_name);
  void load_policy_and_words();
  void arrange_mounts();
  void mount_project();
  void get_secrets();

  CommandLine& line_;
  PolicyFlags policy_flags_;
  DockerFlags docker_flags_;
  StateFlag state_;
  std::vector<std::string> ports_;
  std::vector<std::string> unsafe_volumes_;
  std::optional<std::string> timeout_;
  std::optional<std::string> home_;
  bool yes_ = false;
  std::optional<std::vector<std::string>> words_;  // until they have been sorted

  std::optional<Engine> engine_;
  std::optional<Installation> installation_;
  std::optional<Profile> profile_;
  bool runs_the_program_ = false;
  std::shared_ptr<const Policy> policy_;
  std::list<Project> projects_;
  std::optional<Provisions> provisions_;
  Launch launch_;
  AgentOptions& agent_ = launch_.agent;
};

Run::Run(CommandLine& line)
    : line_(line),
      policy_flags_(line, PolicyFlags::Use::to_launch),
      docker_flags_(line),
      state_(line) {
  line.flag("-y,--yes", yes_, "Accept the addresses that presets find in the image");
  line.option("-p,--publish", ports_, "HOST_PORT:PORT", "Publish a port on the host's loopback");
  line.option("--unsafe-volume", unsafe_volumes_, "SRC:DST[:ro]",
              "As -v, even for the Docker socket, credentials or weir's state");
  line.option("--home", home_, "NAME", "Keep HOME between runs, under this name");
  line.option("--timeout", timeout_, "TIME",
              "Stop the agent after so long, such as 30m, and exit with 124");
  words_ = line.parse_up_to_command();
  agent_ = docker_flags_.options();
  if (timeout_) {
    agent_.timeout = parse_flag("--timeout", parse_decimal(*timeout_) ? *timeout_ + "s" : *timeout_,
                                parse_duration);
  }
  for (const std::string& port : ports_)
    launch_.links.published.push_back(parse_flag("-p", port, PublishedPort::parse));
  if (agent_.offline && !ports_.empty())
    throw InputError("--offline has no network to publish a port of");
}

// Not earlier, so that a bad policy is reported where there is no engine.
const Installation& Run::installation() {
  if (!installation_) {
    installation_.emplace(engine_.emplace(), state_.folder(), has_signed_records);
    state_.create();
    agent_.fit_to(engine_->traits());
  }
  return *installation_;
}

// Only the policy can say whether there is an agent, and so what the words mean.
void Run::take_words(const std::string& agent_name) {
  const auto words = std::exchange(words_, std::nullopt);
  if (!words) return;
  if (!agent_name.empty()) {
    profile_ = load_profile(agent_name);
    runs_the_program_ = take_agent_words(*profile_, *words, line_.ended_with_dashes(), agent_);
    return;
  }
  if (words->empty())
    throw InputError("name an image or an --agent: weir run [FLAGS] IMAGE [CMD...]");
  agent_.image = words->front();
  agent_.command.assign(words->begin() + 1, words->end());
}

void Run::load_policy_and_words() {
  if (!policy_flags_.given()) take_words({});
  const auto find_urls = [&](const std::string& preset, const PolicyDraft& draft) {
    take_words(draft.agent);
    if (profile_) ensure_profile_image(installation(), *profile_, agent_);
    return find_preset_addresses(installation(), with_placeholders(agent_, draft.secrets), preset,
                                 yes_);
  };
  PolicyFlags::Loaded loaded = policy_flags_.load({true, find_urls}, !agent_.offline);
  state_.index_advisories(*loaded.policy);
  state_.warn_of_failed_tests(*loaded.policy);
  launch_.policy = std::move(loaded.source);
  policy_ = std::move(loaded.policy);
  take_words(policy_->agent());
  launch_.links.services = host_service_ports(policy_->rules());
}

void Run::mount_project() {
  std::optional<Bind> first;
  for (const std::string& volume : agent_.volumes) {
    const auto bind = Bind::parse(volume);
    if (!bind || !std::filesystem::is_directory(bind->source)) continue;
    if (!first || (bind->writable && !first->writable)) first = bind;
    if (bind->writable) projects_.emplace_back(bind->source, installation().state(), agent_);
  }
  if (!first)
    inform("the current folder is not mounted, since other mounts are; add -v .:/workspace");
  if (first && agent_.workdir.empty()) agent_.workdir = first->target;
  const std::filesystem::path folder = first ? first->source : std::filesystem::current_path();
  if (!home_ && !mounts_over(agent_.volumes, kSandboxHome))
    home_ = project_home(*profile_, folder, agent_);
  struct stat status{};
  if (!projects_.empty() && ::stat(folder.c_str(), &status) == 0 && status.st_uid == 0 &&
      (status.st_mode & S_IWOTH) == 0 && account_of(agent_) && !agent_.root_is_the_user) {
    warn(quote(folder.string()) + " is root's, so the agent cannot write to it; give it to " +
         "another user");
  }
}

void Run::arrange_mounts() {
  if (profile_ && agent_.volumes.empty() && unsafe_volumes_.empty()) {
    const std::string folder = std::filesystem::current_path();
    if (folder.find(':') != std::string::npos)
      throw InputError("Docker cannot mount " + quote(folder) + ", whose name holds a colon");
    agent_.volumes.push_back(folder + ":" + kProjectFolder + ":z");
  }
  refuse_guarded_mounts(installation(), agent_, launch_.policy);
  agent_.volumes.insert(agent_.volumes.end(), unsafe_volumes_.begin(), unsafe_volumes_.end());
  keep_off_path(writable_sources(*engine_, agent_.volumes));
}

void Run::get_secrets() {
  const CommandTerms terms{installation().state(), policy_flags_.trusts_commands(),
                           writable_sources(installation().engine(), agent_.volumes)};
  SecretKeeper& keeper =
      provisions_.emplace(launch_, policy_, profile_, terms, runs_the_program_).keeper();
  if (!keeper.has_upkeep()) return;
  launch_.upkeep = [this, &keeper](const std::string& id, const std::stop_token& stop) {
    const auto ask = [&](ControlRequest request) {
      request.sandbox = id;
      return ask_gateway(installation(), request);
    };
    keeper.keep_up(ask, stop);
  };
}

int Run::carry_out() {
  exit_on_stop_signals();
  load_policy_and_words();
  arrange_mounts();
  get_secrets();
  std::vector<std::filesystem::path> read_only =
      files_to_protect(agent_.volumes, launch_.policy, docker_flags_.variable_files());
  if (profile_) {
    ensure_profile_image(installation(), *profile_, agent_);
    mount_project();
    attach_streams(agent_);
    take_git_identity(launch_.furniture);
  }
  for (const Project& project : projects_)
    std::ranges::copy(project.read_only(), std::back_inserter(read_only));
  if (home_) {
    if (mounts_over(agent_.volumes, kSandboxHome))
      throw InputError(std::string("--home and a mount both lie at ") + kSandboxHome);
    agent_.volumes.push_back(home_volume(installation(), *home_) + ":" + kSandboxHome);
  }
  agent_.volumes = with_read_only(std::move(agent_.volumes), std::move(read_only));
  launch_.on_notice = Notifier(policy_flags_.notify_command(), agent_.terminal);
  launch_.quarantines_on_alert = policy_->quarantines_on_alert();
  launch_.inspects_all_tls = policy_->inspects_all_tls();
  const LaunchResult result = launch(installation(), std::move(launch_));
  print_closing_summary(result.refusals);
  return result.status;
}

}  // namespace

int run_command(CommandLine& line) {
  try {
    return Run(line).carry_out();
  } catch (const Interrupted& interrupted) {
    return interrupted.status();
  }
}

}  // namespace weir
