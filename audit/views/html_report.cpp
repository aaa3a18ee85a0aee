#include <algorithm>
#include <functional>

#include "audit/views/lines.hpp"
#include "audit/views/report.hpp"

namespace weir {
namespace {

constexpr std::string_view kHead = R"(<!doctype html>
<html lang="en"><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>weir report</title>
<style>
:root { color-scheme: light dark; --faint: #8886; --blue: #3b7dd8; --amber: #e09a1a; --red: #d62f3f }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin: 2.2rem 0 .3rem; overflow-wrap: anywhere }
h3 { margin: 1.2rem 0 0; font-size: 1rem } p { margin: .3rem 0 } a { color: inherit }
table { border-collapse: collapse; width: 100%; table-layout: fixed; margin-top: 1.2rem }
th, td { padding: .25rem .5rem; border-bottom: 1px solid var(--faint); text-align: right }
th { width: 12% } th:first-child, td:first-child { text-align: left; width: auto; overflow-wrap: anywhere }
.wide th, .wide td { text-align: left; width: auto; overflow-wrap: anywhere } .wide { table-layout: auto }
td { font-variant-numeric: tabular-nums }
svg { width: 100%; font-size: 12px } text { fill: currentColor } line { stroke: var(--faint) }
.allowed { fill: var(--blue); color: var(--blue) } .refused { fill: var(--amber); color: var(--amber) }
.alert { fill: var(--red); color: var(--red) }
</style>
<h1>weir report</h1>
)";

constexpr int kLeft = 70;
constexpr int kWidth = 900;
constexpr int kTop = 22;
constexpr int kHeight = 90;

std::string length_in_words(int64_t seconds) {
  if (seconds < 60) return std::to_string(seconds) + " s";
  return seconds < 3600 ? std::to_string(seconds / 60) + " min"
                        : std::to_string(seconds / 3600) + " h";
}

struct Chart {
  std::string_view title;
  std::function<uint64_t(const Timeline::Bar&)> lower;
  std::function<uint64_t(const Timeline::Bar&)> upper;
  std::function<std::string(uint64_t)> label;
};

void write_chart(std::ostream& out, const Timeline& timeline, const Chart& chart) {
  const auto& bars = timeline.bars();
  const int64_t start = bars.begin()->first;
  const int64_t end = bars.rbegin()->first + timeline.bar_width();
  const double step =
      kWidth * static_cast<double>(timeline.bar_width()) / static_cast<double>(end - start);
  uint64_t most = 1;
  for (const auto& [time, bar] : bars) most = std::max(most, chart.lower(bar) + chart.upper(bar));
  const auto height_of = [&](uint64_t value) {
    return value == 0
               ? 0
               : std::max(1.5, kHeight * static_cast<double>(value) / static_cast<double>(most));
  };
  const auto write_text = [&](int x, int y, std::string_view anchor, const std::string& text) {
    out << "<text x='" << x << "' y='" << y << "' text-anchor='" << anchor << "'>" << text
        << "</text>";
  };

  out << "<svg viewBox='0 0 " << kLeft + kWidth << ' ' << kTop + kHeight + 22
      << "' role='img' aria-label='" << chart.title << "'>";
  for (const int y : {kTop, kTop + kHeight}) {
    out << "<line x1='" << kLeft << "' x2='" << kLeft + kWidth << "' y1='" << y << "' y2='" << y
        << "'/>";
    write_text(kLeft - 6, y + 4, "end", chart.label(y == kTop ? most : 0));
  }
  write_text(kLeft, kTop + kHeight + 18, "start", time_text(start));
  write_text(kLeft + kWidth, kTop + kHeight + 18, "end", time_text(end));
  for (const auto& [time, bar] : bars) {
    const double x =
        kLeft + (kWidth * static_cast<double>(time - start) / static_cast<double>(end - start));
    out << "\n<g><title>" << time_text(time) << ": " << bar.allowed << " allowed, " << bar.refused
        << " refused, " << bar.alerts << (bar.alerts == 1 ? " alert, " : " alerts, ")
        << size_in_words(bar.bytes_out) << " out</title>";
    double y = kTop + kHeight;
    for (const auto& [kind, value] :
         {std::pair("allowed", chart.lower(bar)), std::pair("refused", chart.upper(bar))}) {
      y -= height_of(value);
      out << "<rect class='" << kind << "' x='" << x << "' y='" << y << "' width='" << step * 0.88
          << "' height='" << height_of(value) << "'/>";
    }
    if (bar.alerts > 0)
      out << "<circle class='alert' cx='" << x + (step * 0.44) << "' cy='9' r='4'/>";
    out << "</g>";
  }
  out << "</svg>\n";
}

void write_charts(std::ostream& out, const Timeline& timeline) {
  using Bar = Timeline::Bar;
  const std::string each = "Each bar is " + length_in_words(timeline.bar_width() / 1000) + ".";
  out << "<h3>Timeline</h3><p>" << each
      << " <span class='allowed'>■</span> allowed <span class='refused'>■</span> refused "
      << "<span class='alert'>●</span> alert</p>";
  write_chart(out, timeline, {"Requests over time", &Bar::allowed, &Bar::refused, [](uint64_t n) {
                                return std::to_string(n);
                              }});
  out << "<h3>Uploads</h3><p>Bytes sent to hosts, at the time at which each request began. " << each
      << "</p>";
  write_chart(out, timeline,
              {"Bytes sent over time", &Bar::bytes_out, [](const Bar&) { return uint64_t{0}; },
               size_in_words});
}

// With `amount`, also what went out and came in, under those headings.
void write_rows(std::ostream& out, std::string_view title, const Summary::Rows& rows,
                std::string_view headings = "<th>times",
                std::string (*amount)(uint64_t) = nullptr) {
  if (rows.empty()) return;
  out << "<table><tr><th>" << title << headings;
  for (const auto& [what, totals] : Summary::top(rows, kRowsShown)) {
    out << "\n<tr><td>" << html_escaped(what) << "<td>" << totals.count;
    if (amount != nullptr)
      out << "<td>" << amount(totals.bytes_out) << "<td>" << amount(totals.bytes_in);
  }
  out << "</table>\n";
}

void write_alert_table(std::ostream& out, const Summary::Sandbox& sandbox) {
  if (sandbox.alerts == 0) return;
  out << "<table class='wide'><tr><th>"
      << (sandbox.alerts > sandbox.first_alerts.size() ? "The first alerts" : "Each alert")
      << "<th>finding<th>request<th>outcome";
  for (const Summary::Alert& alert : sandbox.first_alerts) {
    out << "\n<tr><td>" << time_text(alert.time) << "<td>" << html_escaped(alert.finding) << "<td>"
        << html_escaped(alert.request)
        << (alert.was_blocked ? "<td>blocked" : "<td class='alert'>passed");
  }
  out << "</table>\n";
}

void write_sandbox(std::ostream& out, const Summary::Sandbox& sandbox) {
  out << "<p>From " << time_text(sandbox.first) << " to " << time_text(sandbox.last) << ", with "
      << sandbox.lookups << " look-ups. " << html_escaped(sandbox.origin) << "</p>";
  if (!sandbox.marks().empty())
    out << "<p><b class='refused'>It " << sandbox.marks() << ".</b></p>";
  write_charts(out, sandbox.timeline);
  write_rows(out, "<span class='alert'>Alerts</span>", sandbox.findings);
  write_alert_table(out, sandbox);
  constexpr std::string_view kTraffic = "<th>requests<th>out<th>in";
  write_rows(out, "Hosts reached", sandbox.hosts, kTraffic, size_in_words);
  write_rows(out, "Still open when the log ends", sandbox.still_open);
  write_rows(out, "Blocked part-way, after something may have been sent", sandbox.cut, kTraffic,
             size_in_words);
  write_rows(out, "Allowed, and not reached", sandbox.failures);
  write_rows(out, "Let pass only by --report-only", sandbox.reported);
  write_rows(out, "Tokens", sandbox.models, "<th>requests<th>input<th>output",
             [](uint64_t count) { return std::to_string(count); });
  write_rows(out, "Packages", sandbox.packages);
  write_rows(out, "Refusals", sandbox.refusals);
}

}  // namespace

void write_html_report(std::ostream& out, const Summary& summary) {
  const auto sandboxes = summary.sandboxes();
  out << kHead;
  if (sandboxes.empty()) {
    out << "<p>The log has no traffic.</p>\n";
    return;
  }
  out << "<table><tr><th>Sandbox<th>allowed<th>refused<th>alerts<th>out<th>in";
  for (size_t i = 0; i < sandboxes.size(); ++i) {
    const auto& [name, sandbox] = sandboxes[i];
    out << "\n<tr><td><a href='#s" << i << "'>" << html_escaped(name) << "</a>"
        << (sandbox->only_reports ? " <b class='refused'>report-only</b>" : "") << "<td>"
        << sandbox->allowed.count << "<td>" << sandbox->refused
        << (sandbox->alerts > 0 ? "<td class='alert'>" : "<td>") << sandbox->alerts << "<td>"
        << size_in_words(sandbox->allowed.bytes_out) << "<td>"
        << size_in_words(sandbox->allowed.bytes_in);
  }
  out << "</table>\n";
  write_rows(out, "Incidents at the gateway", summary.incidents());
  for (size_t i = 0; i < sandboxes.size(); ++i) {
    out << "<h2 id='s" << i << "'>" << html_escaped(sandboxes[i].first) << "</h2>";
    write_sandbox(out, *sandboxes[i].second);
  }
}

}  // namespace weir
