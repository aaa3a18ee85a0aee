#include "audit/views/report.hpp"

#include <fstream>
#include <iostream>

#include "base/diagnostics.hpp"
#include "base/fd.hpp"
#include "cli/commands.hpp"
#include "cli/log_flags.hpp"

namespace weir {

int report_command(CommandLine& line) {
  std::optional<std::string> page;
  line.option("--html", page, "FILE",
              "Write a page with charts, in place of the text; - is standard output");
  LogFlags log(line);
  line.parse();

  log.keep_policies();
  Summary summary;
  log.read([&](const Entry& entry, std::string_view) { summary.add(entry); },
           LogFlags::Manner::with_progress);
  if (!page || page == "-") {
    (page ? write_html_report : write_text_report)(std::cout, summary);
    return 0;
  }
  std::ofstream file(*page);
  write_html_report(file, summary);
  if (!file.flush()) throw InputError("cannot write " + quote(*page) + ": " + error_text(errno));
  inform("wrote " + *page);
  return 0;
}

}  // namespace weir
