// weir quarantine and release.

#include "cli/commands.hpp"
#include "cli/control/actions.hpp"
#include "cli/sandbox_flags.hpp"

namespace weir {
namespace {

constexpr const char* kNoDefault = "none; it must be named";

}  // namespace

int quarantine_command(CommandLine& line) {
  std::vector<std::string> names;
  std::string reason;
  line.positionals("SANDBOX", names, "its name or ID", false);
  line.option("--reason", reason, "TEXT", "Why, for the log");
  SandboxFlags flags(line, kNoDefault);
  line.parse();
  flags.take(names);
  Gateways gateways(flags.state().folder());
  const QuarantineResult result = quarantine_sandbox(gateways, flags.name(), reason);
  print_outcome(result.reply);
  return result.is_whole ? 0 : 1;
}

int release_command(CommandLine& line) {
  std::vector<std::string> names;
  line.positionals("SANDBOX", names, "its name or ID", false);
  SandboxFlags flags(line, kNoDefault);
  line.parse();
  flags.take(names);
  Gateways gateways(flags.state().folder());
  print_outcome(release_sandbox(gateways, flags.name()));
  return 0;
}

}  // namespace weir
