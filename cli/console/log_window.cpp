#include "cli/console/log_window.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include "audit/views/lines.hpp"

namespace weir {
namespace {

std::string cell(std::string_view text) {
  constexpr size_t kMaxLength = 300;
  return printable(text.substr(0, kMaxLength)) + (text.size() > kMaxLength ? "…" : "");
}

std::string_view verdict_of(const Entry& entry) {
  if (!entry.is_traffic()) return "event";
  if (entry.denied) return "denied";
  return entry.reason.empty() ? "allowed" : "reported";
}

}  // namespace

void LogWindow::count_traffic(const Entry& entry, const Row& row) {
  if (row.key.empty()) return;
  if (traffic_.size() >= kMaxSandboxes && !traffic_.contains(row.key))
    traffic_.erase(std::ranges::min_element(traffic_, {},
                                            [](const auto& each) { return each.second.last_row; }));
  Traffic& traffic = traffic_.try_emplace(row.key, Traffic{row.sandbox}).first->second;
  traffic.last_row = row.number;
  if (entry.action == "sandbox-started") {
    traffic.image = cell(entry.image);
    traffic.user = cell(entry.user);
    traffic.only_reports = entry.policy && entry.policy->report_only;
    traffic.ending.clear();
  }
  if (entry.action == "sandbox-ended") traffic.ending = row.what;
  if (entry.is_alert) ++traffic.alerts;
  if (!entry.is_traffic() || entry.is_start || entry.action == "finding") return;
  if (entry.denied) ++traffic.refused;
  if (entry.denied || entry.action == "dns") return;
  ++traffic.allowed;
  traffic.bytes_out += entry.bytes_out;
  traffic.bytes_in += entry.bytes_in;
}

void LogWindow::add(const Entry& entry) {
  Row made{
      0,
      cell(entry.timestamp),
      cell(entry.container_id.empty() ? entry.source_ip : entry.container_id),
      cell(entry.sandbox()),
      verdict_of(entry),
      cell(entry.is_traffic() ? subject_of(entry) : event_in_words(entry)),
      cell(entry.is_traffic() ? outcome_of(entry) : entry.action),
      cell(entry.rule),
      entry.is_alert ? cell(std::string(entry.detector).append(" in ").append(entry.place)) : "",
      entry.fetched_a_package() || entry.denied ? cell(entry.purl) : ""};
  const std::lock_guard lock(mutex_);
  made.number = ++count_;
  const auto row = std::make_shared<const Row>(std::move(made));
  const auto keep = [&](Rows& rows, size_t most) {
    rows.push_back(row);
    if (rows.size() > most) rows.pop_front();
  };
  keep(all_, kMaxRows);
  if (entry.is_alert) keep(alerts_, kMaxAlerts);
  if (!entry.reason.empty()) keep(refusals_, kMaxRefusals);
  if (!row->package.empty()) keep(packages_, kMaxPackages);
  count_traffic(entry, *row);
}

bool LogWindow::fits(const Row& row, const Query& query) {
  if (!query.sandbox.empty() && row.key != query.sandbox) return false;
  if (query.list == "events" && row.verdict != "event") return false;
  if (query.list == "allowed" && row.verdict != "allowed" && row.verdict != "reported")
    return false;
  const auto holds_it = [&](const std::string* text) {
    const auto lower = [](char c) { return to_lower(c); };
    return !std::ranges::search(*text, query.text, {}, lower, lower).empty();
  };
  return query.text.empty() ||
         std::ranges::any_of(
             std::array{&row.what, &row.outcome, &row.rule, &row.alert, &row.package, &row.sandbox},
             holds_it);
}

View LogWindow::rows(const Query& query) const {
  const std::map<std::string_view, const Rows*> own_lists = {
      {"alerts", &alerts_}, {"denied", &refusals_}, {"packages", &packages_}};
  const std::lock_guard lock(mutex_);
  const Rows& source = own_lists.contains(query.list) ? *own_lists.at(query.list) : all_;
  View page = {{"newest", count_}, {"has_more", false}, {"rows", View::array()}};
  for (const auto& row : source | std::views::reverse) {
    if (row->number <= query.after) break;
    if (row->number >= query.before || !fits(*row, query)) continue;
    if (page["rows"].size() == kPageSize) {
      page["has_more"] = true;
      break;
    }
    page["rows"].push_back({{"number", row->number},
                            {"time", row->time},
                            {"sandbox", row->sandbox},
                            {"verdict", row->verdict},
                            {"what", row->what},
                            {"outcome", row->outcome},
                            {"rule", row->rule},
                            {"alert", row->alert},
                            {"package", row->package}});
  }
  return page;
}

std::map<std::string, LogWindow::Traffic> LogWindow::traffic() const {
  const std::lock_guard lock(mutex_);
  return traffic_;
}

uint64_t LogWindow::count() const {
  const std::lock_guard lock(mutex_);
  return count_;
}

}  // namespace weir
