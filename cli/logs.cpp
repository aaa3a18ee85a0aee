#include <unistd.h>

#include <iostream>

#include "audit/views/lines.hpp"
#include "audit/views/ocsf.hpp"
#include "base/environment.hpp"
#include "cli/commands.hpp"
#include "cli/log_flags.hpp"

namespace weir {
namespace {

bool wants_colour() {
  return ::isatty(STDOUT_FILENO) != 0 && !environment("NO_COLOR") && environment("TERM") != "dumb";
}

}  // namespace

int logs_command(CommandLine& line) {
  bool follow = false;
  bool denied = false;
  bool allowed = false;
  bool alerts = false;
  bool as_json = false;
  std::string format = "text";
  line.flag("-f,--follow", follow, "Keep printing records, across rotations and restarts");
  line.flag("--denied", denied, "Only refusals, and what --report-only let pass");
  line.flag("--allowed", allowed, "Only what was allowed");
  line.flag("--alerts", alerts, "Only findings");
  line.flag("--json", as_json, "The same as --format json");
  line.option("--format", format, "FORMAT", "text, json (the records as they are stored) or ocsf");
  LogFlags log(line);
  line.parse();
  if (as_json && format == "text") format = "json";
  if (format != "text" && format != "json" && format != "ocsf")
    throw InputError("--format must be text, json or ocsf");

  LineView view(wants_colour());
  const auto show = [&](const Entry& entry, std::string_view text) {
    const bool verdict_fits =
        (!denied && !allowed) || (denied && !entry.reason.empty()) || (allowed && entry.allowed);
    if (!verdict_fits || (alerts && !entry.is_alert)) return;
    if (format == "text") {
      std::cout << view.line(entry) << '\n';
    } else {
      std::cout << (format == "json" ? printable(trim(text)) : to_ocsf(entry)) << '\n';
    }
  };
  log.read(show, follow ? LogFlags::Manner::following : LogFlags::Manner::quietly);
  return 0;
}

}  // namespace weir
