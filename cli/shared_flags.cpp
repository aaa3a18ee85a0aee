#include "cli/shared_flags.hpp"

#include <sys/resource.h>
#include <sys/stat.h>

#include "base/diagnostics.hpp"
#include "base/environment.hpp"
#include "base/fd.hpp"
#include "certs/authority_folder.hpp"
#include "certs/roots.hpp"
#include "docker/machine_settings.hpp"
#include "isolation/bridge_plan.hpp"
#include "policy/packages/package_decision.hpp"
#include "policy/question.hpp"

namespace weir {

StateFlag::StateFlag(CommandLine& line) {
  line.option("--state", given_, "DIR",
              "The state folder (default: $WEIR_STATE, else $XDG_STATE_HOME/weir, else "
              "~/.local/state/weir)");
}

std::filesystem::path StateFlag::folder() const {
  if (!given_.empty()) return given_;
  if (const auto state = environment("WEIR_STATE")) return *state;
  if (const auto base = environment("XDG_STATE_HOME"); base && base->starts_with('/')) {
    return *base + "/weir";
  }
  if (const auto home = environment("HOME")) return *home + "/.local/state/weir";
  throw InputError("HOME is not set; name a state folder with --state");
}

std::filesystem::path StateFlag::default_log() const { return folder() / "log" / kLogName; }

void StateFlag::create() const {
  std::filesystem::path made;
  for (const std::filesystem::path& part : folder() / "log") {
    made /= part;
    if (::mkdir(made.c_str(), 0700) != 0 && errno != EEXIST) {
      throw InputError("cannot make the state folder " + quote(made.string()) + ": " +
                       error_text(errno));
    }
  }
}

void StateFlag::index_advisories(const Policy& policy) const {
  if (policy.packages().advisories.empty()) return;
  create();
  AdvisoryStore(advisories()).load_all(policy);
}

void StateFlag::warn_of_failed_tests(const Policy& policy) const {
  // Then nearly every test of a refusal would fail.
  if (policy.tests().empty() || policy.only_reports()) return;
  AdvisoryStore store(advisory_sources(policy).empty() ? "" : advisories());
  store.load_all(policy);
  for (const PolicyTest& test : policy.tests()) {
    const TestResult result{test, ask(policy, test.question, store.finder())};
    if (!result.passed()) warn(result.complaint());
  }
}

AuthorityPem StateFlag::authority() const {
  // A folder that was prepared elsewhere may be read-only.
  if (std::error_code absent; !std::filesystem::exists(folder() / kAuthorityFolder, absent))
    create();
  return open_authority(folder() / kAuthorityFolder);
}

PolicyFlags::PolicyFlags(CommandLine& line, Use use) {
  line.option("--policy", file_, "FILE", "A YAML policy, or a plain list of hosts");
  line.option("--allow", rules_, "RULE",
              "Also allow a host, such as example.com or '*.example.com:8443'");
  const auto names = preset_names();
  line.option("--preset", presets_, "NAME[=URL]",
              "Also allow downloads for one of: " + join({names.begin(), names.end()}, ", "));
  line.option("--min-age", min_age_, "TIME",
              "Refuse packages that are newer than this, such as 3d");
  line.option("--secret", secrets_, "NAME=HOST",
              "Keep this variable's value outside, and put it in only for that host");
  const auto agents = profile_names();
  line.option("--agent", agent_, "NAME",
              "Also apply the profile of one of: " + join({agents.begin(), agents.end()}, ", "));
  line.flag("--trust-commands", trusts_commands_, "Run the secrets' commands without asking");
  if (use != Use::to_read)
    line.flag("--report-only", report_only_,
              "Let pass, and record, what no rule allows; every other guard stays on");
  if (use != Use::to_launch) return;
  line.flag("--ask", asks_, "Hold what no rule allows until a person decides: see weir approve");
  line.option("--ask-timeout", ask_limit_, "TIME", "How long such a request waits (default: 2m)");
  line.option("--notify", notify_, "CMD",
              "A shell command to run on the host for each question, and for a quarantine");
}

uint64_t PolicyFlags::ask_seconds() const {
  if (!asks_ && ask_limit_) throw InputError("--ask-timeout needs --ask");
  if (!asks_) return 0;
  if (report_only_)
    throw InputError("--report-only lets pass what --ask would hold; give one of them");
  const uint64_t seconds = parse_flag("--ask-timeout", ask_limit_.value_or("2m"), parse_duration);
  if (seconds == 0 || seconds > 3600) throw InputError("--ask-timeout must be 1s to 1h");
  return seconds;
}

void hint_at_preset(const std::string& rule) {
  const std::string name = to_lower(trim(rule));
  if (std::ranges::count(preset_names(), name) > 0)
    warn(quote(name) + " is taken for a host of that name; for the preset, write --preset " + name);
}

void PolicyFlags::set_file(const std::string& file) {
  if (file_) throw InputError("name one policy file; it can include others");
  file_ = file;
}

void PolicyFlags::set_login(const std::string& agent) {
  if (agent_ && agent_ != agent) throw InputError("name one agent");
  agent_ = agent;
  stores_login_ = true;
}

PolicyFlags::Loaded PolicyFlags::load(const Gathering& gathering, bool will_be_used) const {
  // An unset shell variable must not quietly drop a file's deny rules.
  if (file_ == "") throw InputError("--policy needs the name of a file");
  if (min_age_ == "") throw InputError("--min-age needs a time, such as 3d");
  if (agent_ == "") throw InputError("--agent needs a name");
  Loaded loaded{{.file_name = file_.value_or(""),
                 .allow_flags = rules_,
                 .preset_flags = presets_,
                 .secret_flags = secrets_,
                 .report_only = report_only_,
                 .agent = agent_.value_or(""),
                 .min_age = min_age_.value_or(""),
                 .stores_login = stores_login_,
                 .ask_seconds = ask_seconds()},
                nullptr};
  loaded.policy = gather_policy(loaded.source, gathering);
  if (!will_be_used) return loaded;
  std::ranges::for_each(rules_, hint_at_preset);
  if (report_only_) {
    warn(
        "with --report-only, every public host can be reached; weir suggest drafts rules from the "
        "log");
  } else if (!asks_ && !loaded.policy->allows_something()) {
    inform(file_ ? *file_ + " has no allow rule, so nothing is allowed"
                 : "no --policy, --allow or --preset was given, so nothing is allowed");
  }
  return loaded;
}

CeilingFlag::CeilingFlag(CommandLine& line) {
  line.option("--ceiling", file_, "FILE", "A policy that must also allow every request");
}

PolicyFlags::Loaded CeilingFlag::load() const {
  const auto above = MachineSettings::read().ceiling_policy();
  if (!file_) return {{}, above};
  if (file_->empty()) throw InputError("--ceiling needs the name of a file");
  PolicyFlags::Loaded loaded{{.file_name = *file_, .is_ceiling = true}, nullptr};
  loaded.policy = gather_policy(loaded.source, {.ceiling = above});
  if (!loaded.policy->allows_something())
    inform(*file_ + " has no allow rule, so nothing is allowed under it");
  return loaded;
}

RecordingFlags::RecordingFlags(CommandLine& line, std::string default_rate)
    : default_rate_(std::move(default_rate)) {
  line.option("--log-max-size", size_, "SIZE",
              "Rotate the log at this size, or none (default: 100MiB)");
  line.option("--log-keep", kept_, "N", "How many rotated files to keep (default: 10)");
  line.option(
      "--log-rate", rate_, "SIZE",
      "Slow a sandbox that logs more than this a second, or none (default: " + default_rate_ + ")");
  line.option("--admin", admin_, "ADDR:PORT", "Serve /healthz and /metrics here (default: off)");
  line.flag("--verbose", verbose_, "Trace each connection's steps on the gateway's standard error");
}

LogOptions RecordingFlags::log() const {
  const auto size_or_none = [](const std::string& text) -> uint64_t {
    if (text == "none") return 0;
    const uint64_t size = parse_size(text);
    if (size < 1000) throw InputError("give at least 1kB, or none");
    return size;
  };
  LogOptions options;
  options.rate = parse_flag("--log-rate", rate_.value_or(default_rate_), size_or_none);
  if (size_) options.rotation.size = parse_flag("--log-max-size", *size_, size_or_none);
  if (kept_) options.rotation.kept = parse_decimal(*kept_).value_or(0);
  constexpr uint64_t kMaxKept = 1000;
  if (options.rotation.kept == 0 || options.rotation.kept > kMaxKept)
    throw InputError("--log-keep must be 1 to 1000");
  return options;
}

std::optional<Endpoint> RecordingFlags::admin() const {
  if (!admin_) return std::nullopt;
  return parse_flag("--admin", *admin_, Endpoint::parse);
}

std::vector<std::string> RecordingFlags::words() const {
  std::ignore = log();
  std::vector<std::string> words;
  if (size_) words.push_back("--log-max-size=" + *size_);
  if (kept_) words.push_back("--log-keep=" + *kept_);
  if (rate_) words.push_back("--log-rate=" + *rate_);
  if (verbose_) words.emplace_back("--verbose");
  return words;
}

CacheFlag::CacheFlag(CommandLine& line) {
  line.option("--cache", size_, "SIZE",
              "Keep so much of public package files for other sandboxes (default: none)");
}

uint64_t CacheFlag::capacity() const {
  if (size_.value_or("none") == "none") return 0;
  return parse_flag("--cache", *size_, [](const std::string& text) {
    const uint64_t size = parse_size(text);
    if (size < uint64_t{1} << 20) throw InputError("give at least 1MiB, or none");
    return size;
  });
}

ShareFlags::ShareFlags(CommandLine& line, const ShareLimits& defaults) : defaults_(defaults) {
  const auto or_none = [](uint32_t usual) {
    return ", or none (default: " + std::to_string(usual) + ")";
  };
  line.option("--max-connections", connections_, "N",
              "Connections that a sandbox may have open" + or_none(defaults.connections));
  line.option("--max-streams", streams_, "N",
              "HTTP/2 streams that a sandbox may have open" + or_none(defaults.streams));
  line.option("--dns-rate", dns_rate_, "N",
              "Queries that a sandbox may make each second" + or_none(defaults.dns_rate));
  line.option("--max-memory", memory_, "SIZE",
              "Memory that a sandbox may make the gateway hold, or none (default: " +
                  Budget{defaults.memory}.size_text() + ")");
}

ShareLimits ShareFlags::limits() const {
  const auto count_or_none = [](const std::string& text) -> uint32_t {
    if (text == "none") return 0;
    const uint64_t count = parse_decimal(text).value_or(0);
    if (count == 0 || count > 1'000'000) throw InputError("give 1 to 1000000, or none");
    return static_cast<uint32_t>(count);
  };
  const auto parse_memory = [](const std::string& text) -> uint64_t {
    if (text == "none") return 0;
    const uint64_t size = parse_size(text);
    if (size < uint64_t{8} << 20) throw InputError("give at least 8MiB, or none");
    return size;
  };
  ShareLimits limits = defaults_;
  // A third of the descriptors for its own connections and a third for those to origins leave a
  // third to the other sandboxes.
  rlimit descriptors{RLIM_INFINITY, RLIM_INFINITY};
  ::getrlimit(RLIMIT_NOFILE, &descriptors);
  const auto third = static_cast<uint32_t>(std::min<rlim_t>(descriptors.rlim_max / 3, UINT32_MAX));
  limits.connections = std::min(limits.connections, third);
  if (connections_)
    limits.connections = parse_flag("--max-connections", *connections_, count_or_none);
  if (streams_) limits.streams = parse_flag("--max-streams", *streams_, count_or_none);
  if (dns_rate_) limits.dns_rate = parse_flag("--dns-rate", *dns_rate_, count_or_none);
  if (memory_) limits.memory = parse_flag("--max-memory", *memory_, parse_memory);
  if (limits.connections != 0) {
    constexpr uint32_t kIdle = 1024;
    const uint32_t streams = limits.streams == 0 ? third : limits.streams;
    limits.upstreams =
        std::max(limits.connections, static_cast<uint32_t>(std::min<uint64_t>(
                                         third, uint64_t{limits.connections} + streams + kIdle)));
  }
  return limits;
}

std::vector<std::string> ShareFlags::words() const {
  std::ignore = limits();
  std::vector<std::string> words;
  if (connections_) words.push_back("--max-connections=" + *connections_);
  if (streams_) words.push_back("--max-streams=" + *streams_);
  if (dns_rate_) words.push_back("--dns-rate=" + *dns_rate_);
  if (memory_) words.push_back("--max-memory=" + *memory_);
  return words;
}

UpstreamFlags::UpstreamFlags(CommandLine& line) {
  line.option("--resolver", resolver_, "ADDR:PORT",
              "The upstream DNS server (default: the system's)");
  line.option("--threads", threads_, "N", "Worker threads (default: one for each core)");
  line.option("--upstream-ca", root_files_, "FILE", "Also trust these PEM roots for origins");
  line.option("--parent-proxy", parent_, "URL",
              "Send what is allowed on through http://[USER:PASSWORD@]HOST:PORT; env:NAME reads it "
              "from a variable");
  line.option("--parent-exclude", exclusions_, "HOSTS",
              "Reach these directly, written as for --allow");
}

std::string UpstreamFlags::parent_url() const { return parent_ ? parent_url_in(*parent_) : ""; }

std::string UpstreamFlags::parent_url_in(const std::string& flag) {
  std::string url = flag.starts_with("env:") ? environment(flag.substr(4)).value_or("") : flag;
  // An unset shell variable must not quietly send traffic out directly.
  if (url.empty()) throw InputError("--parent-proxy is empty");
  return url;
}

std::optional<ParentProxy> UpstreamFlags::parent() const {
  if (parent_) return ParentProxy::parse(parent_url(), exclusions_);
  if (!exclusions_.empty()) throw InputError("--parent-exclude needs --parent-proxy");
  return std::nullopt;
}

std::string UpstreamFlags::extra_roots() const {
  std::string roots;
  for (const std::string& file : root_files_)
    roots += parse_flag("--upstream-ca", file, read_roots);
  return roots;
}

std::optional<Endpoint> UpstreamFlags::resolver() const {
  if (!resolver_) return std::nullopt;
  const Endpoint server = parse_flag("--resolver", *resolver_, Endpoint::parse);
  if (server.port == 0) throw InputError("--resolver: the port must be 1 to 65535");
  return server;
}

size_t UpstreamFlags::threads() const {
  constexpr size_t kMaxThreads = 1024;
  if (!threads_) return 0;
  const size_t count = parse_decimal(*threads_).value_or(0);
  if (count == 0 || count > kMaxThreads) throw InputError("--threads must be 1 to 1024");
  return count;
}

}  // namespace weir
