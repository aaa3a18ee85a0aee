// weir allow, revoke and reload.

#include "base/diagnostics.hpp"
#include "cli/commands.hpp"
#include "cli/gateways.hpp"
#include "cli/sandbox_flags.hpp"
#include "cli/secrets/secret_command.hpp"
#include "policy/loading/yaml_policy.hpp"

namespace weir {
namespace {

using Kind = ControlRequest::Kind;

// One rule: as a word, or as a preset.
class RuleWords {
 public:
  explicit RuleWords(CommandLine& line) {
    line.positionals(
        "RULE", rules_,
        "a host as for --allow, an item of allow: in braces, or a package URL with its version",
        false);
    line.option("--preset", presets_, "NAME[=URL]", "A preset, in place of a rule");
  }

  bool given() const { return !rules_.empty() || !presets_.empty(); }
  std::string rule() const {
    if (rules_.size() + presets_.size() != 1)
      throw InputError(
          "give one rule, in quotes if it has spaces, and name the sandbox with --sandbox");
    if (rules_.empty()) return preset_as_item(presets_.front());
    hint_at_preset(rules_.front());
    return rules_.front();
  }

 private:
  std::vector<std::string> rules_;
  std::vector<std::string> presets_;
};

ControlReply reload_sandbox(Gateways& gateways, const StateFlag& state, const std::string& name,
                            PolicySource source, const std::string& file) {
  PolicySource without_values = source;
  without_values.secret_values.clear();
  const auto running = load_policy(std::move(without_values));
  source.file_name = file;
  Gathering gathering{.secret_values = true};
  for (const auto& [from, withheld] : source.secret_values) gathering.known_secrets.push_back(from);
  ControlRequest request{.kind = Kind::reload, .sandbox = name};
  try {
    const auto policy = gather_policy(source, gathering);
    refuse_new_commands(*running, *policy);
    state.index_advisories(*policy);
    state.warn_of_failed_tests(*policy);
    gateways.deliver_advisories();
    request.lease.policy = std::move(source);
  } catch (const InputError& error) {
    // The gateway records it, and gives it back as its answer.
    request.complaint = error.what();
  }
  return gateways.order(std::move(request));
}

// One that fails does not keep the others from their new rules.
int reload_all(Gateways& gateways, const StateFlag& state) {
  const std::vector<SandboxStatus> running = gateways.list().value_or(ControlReply()).sandboxes;
  if (running.empty()) inform("no sandbox is running");
  int status = 0;
  for (const SandboxStatus& sandbox : running) {
    try {
      const PolicySource source =
          gateways.order({.kind = Kind::describe, .sandbox = sandbox.id}).policy;
      print_outcome(source.file_name.empty()
                        ? ControlReply{.outcome = sandbox.name + " has no policy file to read"}
                        : reload_sandbox(gateways, state, sandbox.id, source, source.file_name));
    } catch (const InputError& error) {
      inform(sandbox.name + ": " + error.what());
      status = 2;
    }
  }
  return status;
}

}  // namespace

int allow_command(CommandLine& line) {
  std::optional<std::string> length;
  const RuleWords words(line);
  line.option("--for", length, "TIME", "Such as 30s, 10m or 2h (default: until the sandbox ends)");
  const SandboxFlags sandbox(line);
  line.parse();
  const ControlRequest request{
      .kind = Kind::allow,
      .sandbox = sandbox.name(),
      .rule = words.rule(),
      .seconds = length ? parse_flag("--for", *length, parse_duration) : 0};
  print_outcome(Gateways(sandbox.state().folder()).order(request));
  return 0;
}

int revoke_command(CommandLine& line) {
  std::optional<std::string> host;
  const RuleWords words(line);
  line.option("--host", host, "HOST", "Take every grant and allow rule for this host");
  const SandboxFlags sandbox(line);
  line.parse();
  if (host && words.given()) throw InputError("give a rule or --host, not both");
  const ControlRequest request{.kind = Kind::revoke,
                               .sandbox = sandbox.name(),
                               .rule = host ? *host : words.rule(),
                               .by_host = host.has_value()};
  print_outcome(Gateways(sandbox.state().folder()).order(request));
  return 0;
}

int reload_command(CommandLine& line) {
  std::vector<std::string> names;
  std::optional<std::string> file;
  bool all = false;
  line.positionals("SANDBOX", names, "the same as --sandbox", false);
  line.option("--policy", file, "FILE", "Read this file, in place of the one that the sandbox has");
  line.flag("--all", all, "Reload every running sandbox, each from its own file");
  SandboxFlags sandbox(line);
  line.parse();
  sandbox.take(names);
  const std::string name = sandbox.name();
  if (all && (file || !name.empty())) throw InputError("--all takes no sandbox and no --policy");

  Gateways gateways(sandbox.state().folder());
  if (all) return reload_all(gateways, sandbox.state());
  const PolicySource source = gateways.order({.kind = Kind::describe, .sandbox = name}).policy;
  const std::string path =
      file ? std::filesystem::absolute(*file).lexically_normal().string() : source.file_name;
  if (path.empty())
    throw InputError("the sandbox was started with no file; name one with --policy");
  print_outcome(reload_sandbox(gateways, sandbox.state(), name, source, path));
  return 0;
}

}  // namespace weir
