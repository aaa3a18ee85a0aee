#include <iomanip>

#include "audit/views/lines.hpp"
#include "audit/views/report.hpp"

namespace weir {
namespace {

void write_counts(std::ostream& out, std::string_view title, const Summary::Rows& rows) {
  if (rows.empty()) return;
  out << "\n  " << title << '\n';
  for (const auto& [what, totals] : Summary::top(rows, kRowsShown)) {
    out << std::setw(12) << totals.count << "  " << printable(what) << '\n';
  }
}

void write_hosts(std::ostream& out, std::string_view title, const Summary::Rows& hosts) {
  if (hosts.empty()) return;
  out << "\n  " << title << "\n    requests         out          in\n";
  for (const auto& [host, totals] : Summary::top(hosts, kRowsShown)) {
    out << std::setw(12) << totals.count << std::setw(12) << size_in_words(totals.bytes_out)
        << std::setw(12) << size_in_words(totals.bytes_in) << "  " << printable(host) << '\n';
  }
}

void write_alerts(std::ostream& out, const Summary::Sandbox& sandbox) {
  write_counts(out, "Alerts", sandbox.findings);
  if (sandbox.alerts > 0)
    out << (sandbox.alerts > sandbox.first_alerts.size() ? "\n  The first alerts\n"
                                                         : "\n  Each alert\n");
  for (const Summary::Alert& alert : sandbox.first_alerts) {
    out << "    " << time_text(alert.time) << (alert.was_blocked ? "  blocked  " : "  PASSED   ")
        << printable(alert.finding) << "  " << printable(alert.request) << '\n';
  }
}

void write_models(std::ostream& out, const Summary::Rows& models) {
  if (models.empty()) return;
  out << "\n  Tokens\n    requests       input      output\n";
  for (const auto& [model, totals] : Summary::top(models, kRowsShown)) {
    out << std::setw(12) << totals.count << std::setw(12) << totals.bytes_out << std::setw(12)
        << totals.bytes_in << "  " << printable(model) << '\n';
  }
}

}  // namespace

void write_text_report(std::ostream& out, const Summary& summary) {
  const auto sandboxes = summary.sandboxes();
  if (sandboxes.empty()) out << "The log has no traffic.\n";
  for (const auto& [name, sandbox] : sandboxes) {
    out << printable(name) << ", from " << time_text(sandbox->first) << " to "
        << time_text(sandbox->last) << "\n  " << sandbox->allowed.count << " allowed, "
        << sandbox->refused << " refused, " << sandbox->alerts
        << (sandbox->alerts == 1 ? " alert, " : " alerts, ") << sandbox->lookups << " look-ups; "
        << size_in_words(sandbox->allowed.bytes_out) << " out, "
        << size_in_words(sandbox->allowed.bytes_in) << " in\n";
    for (const std::string& line : {sandbox->origin, sandbox->marks()}) {
      if (!line.empty()) out << "  " << printable(line) << '\n';
    }
    write_alerts(out, *sandbox);
    write_hosts(out, "Hosts reached", sandbox->hosts);
    write_counts(out, "Still open when the log ends", sandbox->still_open);
    write_hosts(out, "Blocked part-way, after something may have been sent", sandbox->cut);
    write_counts(out, "Allowed, and not reached", sandbox->failures);
    write_counts(out, "Let pass only by --report-only", sandbox->reported);
    write_models(out, sandbox->models);
    write_counts(out, "Packages", sandbox->packages);
    write_counts(out, "Refusals", sandbox->refusals);
    out << '\n';
  }
  if (!summary.incidents().empty()) out << "The gateway";
  write_counts(out, "Incidents", summary.incidents());
}

}  // namespace weir
