// weir quarantine and release.

#include "cli/commands.hpp"
#include "cli/control/actions.hpp"

namespace weir {
namespace {

std::string one_sandbox(const std::vector<std::string>& names) {
  if (names.size() != 1) throw InputError("name one sandbox");
  return names.front();
}

}  // namespace

int quarantine_command(CommandLine& line) {
  std::vector<std::string> names;
  std::string reason;
  line.positionals("SANDBOX", names, "its name or ID");
  line.option("--reason", reason, "TEXT", "Why, for the log");
  const StateFlag state(line);
  line.parse();
  Gateways gateways(state.folder());
  const QuarantineResult result = quarantine_sandbox(gateways, one_sandbox(names), reason);
  print_outcome(result.reply);
  return result.is_whole ? 0 : 1;
}

int release_command(CommandLine& line) {
  std::vector<std::string> names;
  line.positionals("SANDBOX", names, "its name or ID");
  const StateFlag state(line);
  line.parse();
  Gateways gateways(state.folder());
  print_outcome(release_sandbox(gateways, one_sandbox(names)));
  return 0;
}

}  // namespace weir
