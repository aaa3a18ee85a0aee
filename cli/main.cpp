#include <fcntl.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <iomanip>
#include <iostream>

#include <openssl/crypto.h>

#include "base/diagnostics.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/manual.hpp"
#include "policy/loading/yaml_fields.hpp"

namespace weir {
namespace {

constexpr int kFailure = 1;
constexpr int kBadUsage = 2;
// Any other status of `weir run`, `exec` or `wrap` is the program's.
constexpr int kRunFailure = 125;

struct Command {
  std::string_view name;
  int (*run)(CommandLine&);
  std::string_view summary{};  // empty for those that only the launcher runs
  std::string_view example{};
};

int completion_command(CommandLine& line);
int manual_command(CommandLine& line);

constexpr auto kCommands = std::to_array<Command>({
    {"run", run_command, "Run a container that reaches only what the policy allows",
     "weir run --agent claude --preset pypi"},
    {"wrap", wrap_command, "Run a program of this machine in a sandbox, with no container engine",
     "weir wrap --preset pypi -- pip download requests"},
    {"exec", exec_command, "Run a second command in a running sandbox", "weir exec -it agent sh"},
    {"agent", agent_command, "Work with a coding agent's profile", "weir agent show claude"},
    {"agent show", agent_show_command, "Print an agent's profile as a policy",
     "weir agent show claude"},
    {"agent build", agent_build_command, "Build an agent's image",
     "weir agent build claude --base my-project"},
    {"agent login", agent_login_command, "Log in to a subscription, and keep its tokens outside",
     "weir agent login claude"},
    {"agent logout", agent_logout_command, "Forget a subscription's tokens",
     "weir agent logout claude"},
    {"up", up_command, "Start the shared gateway", "weir up --resolver 10.0.0.53:53"},
    {"down", down_command, "Remove the gateway and its sandboxes", "weir down"},
    {"ps", ps_command, "List the running sandboxes", "weir ps"},
    {"attach", attach_command, "Put a running container behind the gateway",
     "weir attach --preset pypi my-container"},
    {"hold", hold_command, "Make a sealed network for Compose or a dev container to join",
     "weir hold agent-sandbox --policy policy.yaml"},
    {"detach", detach_command, "Undo weir attach or weir hold", "weir detach my-container"},
    {"doctor", doctor_command, "Show from inside a sandbox that each way out is closed",
     "weir doctor"},
    {"serve", serve_command, "Run the proxy and resolver as a plain process, without Docker",
     "weir serve --policy policy.yaml --dns 127.0.0.1:5353"},
    {"ca", ca_command, "Print the CA certificate that clients must trust", "weir ca > weir-ca.pem"},
    {"env", env_command, "Print the variables that point a client at weir serve",
     "eval \"$(weir env)\""},
    {"confine", confine_command, "Close every way out of this Kubernetes pod but the proxy",
     "weir confine 10.96.0.20:3128"},
    {"sidecar", sidecar_command,
     "Carry a confined pod's TCP and DNS to the gateway, under its token",
     "weir sidecar 10.96.0.20:3128 --tls-name weir --ca ca.pem --token token"},
    {"ledger accept", ledger_accept_command,
     "Go on with a ledger that has lost data, and so refill what it lost",
     "weir ledger accept --ledger redis://127.0.0.1:6379"},
    {"check", check_command, "Give the verdict on a target, without using the network",
     "weir check --policy policy.yaml -X POST https://api.example.com/v1/items"},
    {"lint", lint_command, "Run a policy's tests, and show what can leave under it",
     "weir lint --policy policy.yaml --strict"},
    {"suggest", suggest_command, "Draft rules for what a log shows was refused",
     "weir suggest --sandbox agent > draft.yaml"},
    {"import", import_command, "Print another tool's allow-list as a policy",
     "weir import /etc/squid/squid.conf > policy.yaml"},
    {"allow", allow_command, "Grant a running sandbox one more rule",
     "weir allow docs.example.com --sandbox agent --for 10m"},
    {"revoke", revoke_command, "Take a grant or an allow rule from a running sandbox",
     "weir revoke docs.example.com --sandbox agent"},
    {"reload", reload_command, "Give a running sandbox its policy file afresh",
     "weir reload --sandbox agent"},
    {"rules", rules_command, "Show the rules, grants and budgets in force",
     "weir rules --sandbox agent"},
    {"pending", pending_command, "List the requests that wait for a person", "weir pending"},
    {"approve", approve_command, "Let a waiting request pass", "weir approve 3fa2c19b --for 10m"},
    {"reject", reject_command, "Refuse a waiting request", "weir reject 3fa2c19b"},
    {"quarantine", quarantine_command, "Cut a sandbox off and freeze it, keeping it for inspection",
     "weir quarantine agent"},
    {"release", release_command, "Undo weir quarantine", "weir release agent"},
    {"console", console_command, "Serve a live page of sandboxes, questions and the log",
     "weir console"},
    {"logs", logs_command, "Read the request log", "weir logs -f --denied"},
    {"logs verify", verify_command,
     "Check that no record was edited, removed, inserted or reordered", "weir logs verify"},
    {"logs key", public_key_command, "Print the public key with which an auditor verifies the log",
     "weir logs key > weir-log.pem"},
    {"logs checkpoint", checkpoint_command,
     "Print the log's latest checkpoint, for an auditor to keep",
     "weir logs checkpoint >> checkpoints.jsonl"},
    {"report", report_command, "Sum up the log for each sandbox",
     "weir report --since 1d --html report.html"},
    {"packages", packages_command, "List the packages that each sandbox fetched",
     "weir packages --advisories default"},
    {"advisories update", advisories_update_command, "Fetch OSV's reports of malicious packages",
     "weir advisories update"},
    {"completion", completion_command, "Print a shell's completion script",
     "source <(weir completion bash)"},
    {"_gateway", gateway_command},
    {"_holder", holder_command},
    {"_control", control_command},
    {"_relay", relay_command},
    {"_init", init_command},
    {"_links", links_command},
    {"_owner", owner_command},
    {"_feed_log", feed_log_command},
    {"_copy_log", copy_log_command},
    {"_unseal", unseal_command},
    {"_probe", probe_command},
    {"_listen", listen_command},
    {"_manual", manual_command},
});

std::vector<Usage> usages() {
  std::vector<Usage> all;
  for (const Command& command : kCommands) {
    if (command.summary.empty()) continue;
    CommandLine line(std::string(command.name), std::string(command.summary),
                     std::string(command.example), {});
    line.only_describe();
    try {
      command.run(line);
    } catch (const Usage& usage) {
      all.push_back(usage);
    }
  }
  return all;
}

int completion_command(CommandLine& line) {
  std::vector<std::string> shells;
  line.positionals("SHELL", shells, "bash, zsh or fish");
  line.parse();
  write_completion(std::cout, shells.front(), usages());
  return 0;
}

int manual_command(CommandLine& line) {
  line.parse();
  write_man_page(std::cout, usages());
  return 0;
}

void print_usage(std::ostream& out) {
  out << "weir: an egress filter for AI-agent containers\n\nUsage: weir COMMAND [FLAGS]\n\n";
  for (const Command& command : kCommands) {
    if (command.summary.empty()) continue;
    out << "  " << std::left << std::setw(19) << command.name << command.summary << "\n";
  }
  out << "\nweir COMMAND --help lists a command's flags.\n";
}

int refuse_unknown(const std::string& word) {
  std::vector<std::string_view> names;
  for (const Command& command : kCommands) {
    if (!command.summary.empty()) names.push_back(command.name);
  }
  inform("unknown command " + quote(word) + suggestion(word, names));
  return kBadUsage;
}

int run(const Command& command, std::vector<std::string> arguments) {
  const bool is_run = command.name == "run" || command.name == "exec" || command.name == "wrap";
  try {
    CommandLine line(std::string(command.name), std::string(command.summary),
                     std::string(command.example), std::move(arguments));
    return command.run(line);
  } catch (const HelpShown&) {
    return 0;
  } catch (const InputError& error) {
    inform(error.what());
    return is_run ? kRunFailure : kBadUsage;
  } catch (const std::exception& error) {
    inform(trim(error.what()));
    return is_run ? kRunFailure : kFailure;
  }
}

int dispatch(std::vector<std::string> arguments) {
  // --state belongs to every command, so it may also come before one.
  const ptrdiff_t state_words = arguments.size() > 2 && arguments[0] == "--state" ? 2 : 0;
  if (arguments.size() > 1 && arguments[0].starts_with("--state="))
    std::swap(arguments[0], arguments[1]);
  if (arguments.empty()) {
    print_usage(std::cerr);
    return kBadUsage;
  }
  std::string word = *(arguments.begin() + state_words);
  arguments.erase(arguments.begin() + state_words);
  // Flags that take a value may stand between a command's two words.
  for (size_t i = 0;
       (word == "logs" || word == "agent" || word == "advisories" || word == "ledger") &&
       i < arguments.size();
       ++i) {
    if (std::ranges::count(kCommands, word + " " + arguments[i], &Command::name) > 0) {
      word += " " + arguments[i];
      arguments.erase(arguments.begin() + static_cast<ptrdiff_t>(i));
    } else if (arguments[i].find('=') == std::string::npos) {
      ++i;
    }
  }
  if (word == "--help" || word == "-h" || word == "help") {
    print_usage(std::cout);
    return 0;
  }
  if (word == "--version") {
    std::cout << "weir " WEIR_VERSION "\n" << OpenSSL_version(OPENSSL_VERSION) << '\n';
    return 0;
  }
  const auto* command = std::ranges::find(kCommands, word, &Command::name);
  return command == kCommands.end() ? refuse_unknown(word) : run(*command, std::move(arguments));
}

}  // namespace
}  // namespace weir

int main(int argc, char** argv) {
  // A closed standard stream would otherwise become the next socket that we open.
  for (int stream = 0; stream <= 2; ++stream) {
    if (::fcntl(stream, F_GETFD) < 0 && ::open("/dev/null", O_RDWR) < 0) return weir::kFailure;
  }
  // A peer that has gone is an error to handle. splice, for one, has no MSG_NOSIGNAL.
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  return weir::dispatch({argv + 1, argv + argc});
}
