#include "audit/views/summary.hpp"

#include <algorithm>
#include <utility>

#include "audit/views/lines.hpp"

namespace weir {
namespace {

constexpr size_t kMaxKeyLength = 400;

void add_to(Summary::Totals& totals, const Summary::Totals& more) {
  totals.count += more.count;
  totals.bytes_out += more.bytes_out;
  totals.bytes_in += more.bytes_in;
}

bool is_incident(std::string_view action) {
  return action == "unclean-stop" || action == "seal-lost" || action == "sandbox-throttled" ||
         action == "log-resumed" || action == "policy-rejected" || action == "lease-refused" ||
         action == "worker-stalled" || action == "internal-error" ||
         action == "secret-refresh-failed" || action == "advisories-rejected";
}

// An allowed attempt that failed before a connection to its host stood.
bool was_never_sent(const Entry& entry) {
  if (entry.denied || entry.error.empty()) return false;
  return entry.error.starts_with("dns_") || entry.error.starts_with("destination_") ||
         entry.error.starts_with("tls_") || entry.error == "connection_refused" ||
         entry.error == "connection_timeout" ||
         (entry.action == "tunnel" && entry.destination_ip.empty() && entry.bytes_out == 0);
}

}  // namespace

Summary::Totals& Summary::row(Rows& rows, std::string_view key) {
  key = key.substr(0, kMaxKeyLength);
  if (const auto found = rows.find(key); found != rows.end()) return found->second;
  // Each list keeps room for a few, so that one sandbox's flood hides no other's alert.
  constexpr size_t kAlwaysKept = 10;
  if (rows.size() >= kMaxRowsEach || (rows_ >= kMaxRows && rows.size() >= kAlwaysKept))
    return rows[std::string(kOthers)];
  ++rows_;
  return rows[std::string(key)];
}

Summary::Sandbox& Summary::sandbox_of(const Entry& entry) {
  const std::string_view id = entry.container_id.substr(0, kMaxKeyLength);
  const std::string_view name = entry.sandbox().substr(0, kMaxKeyLength);
  const std::string_view key = id.empty() ? name : id;
  if (const auto found = sandboxes_.find(key); found != sandboxes_.end()) return found->second;
  const bool has_room = sandboxes_.size() < kMaxSandboxes;
  Sandbox& sandbox = sandboxes_[std::string(has_room ? key : kOthers)];
  sandbox.name = has_room ? name : kOthers;
  if (has_room) sandbox.id = id;
  return sandbox;
}

void Summary::add_event(const Entry& entry) {
  if (is_incident(entry.action)) ++row(incidents_, entry.action).count;
  if (entry.action == "sandbox-quarantined") sandbox_of(entry).was_quarantined = true;
  if (entry.action != "sandbox-started") return;
  // Kept aside, since many sandboxes never send anything.
  if (starts_.size() == kMaxSandboxes) starts_.pop_front();
  Start& start =
      starts_.emplace_back(Start{std::string(entry.container_id.substr(0, kMaxKeyLength))});
  start.only_reports = entry.policy && entry.policy->report_only;
  if (!entry.user.empty()) start.origin = event_origin(entry).substr(0, kMaxKeyLength);
}

void Summary::add_alert(const Entry& entry, int64_t time, Sandbox& sandbox) {
  ++sandbox.alerts;
  if (sandbox.first_alerts.size() == kMaxAlertsListed) return;
  sandbox.first_alerts.push_back(
      {time,
       std::string(entry.detector).append(" in ").append(entry.place).substr(0, kMaxKeyLength),
       subject_of(entry).substr(0, kMaxKeyLength), entry.denied});
}

void Summary::add(const Entry& entry) {
  if (!entry.is_traffic()) add_event(entry);
  const auto time = parse_time(entry.timestamp);
  if (!entry.is_traffic() || (entry.is_quiet && !entry.is_alert) || !time || *time < 0) return;
  Sandbox& sandbox = sandbox_of(entry);
  if (sandbox.last == 0 && !sandbox.id.empty()) {
    if (const auto start = std::ranges::find(starts_, sandbox.id, &Start::id);
        start != starts_.end()) {
      sandbox.origin = start->origin;
      sandbox.only_reports = start->only_reports;
    }
  }
  sandbox.first = std::min(sandbox.first, *time);
  sandbox.last = std::max(sandbox.last, *time);
  sandbox.only_reports = sandbox.only_reports || (entry.allowed && !entry.reason.empty());
  Timeline::Bar& bar = sandbox.timeline.bar_at(*time);
  const std::string_view host = entry.host().empty() ? "-" : entry.host();
  if (entry.is_alert) {
    add_alert(entry, *time, sandbox);
    ++bar.alerts;
    ++row(sandbox.findings, std::string(entry.detector)
                                .append(" in ")
                                .append(entry.place)
                                .append(", to ")
                                .append(host)
                                .append(entry.denied ? ": blocked" : ": passed"))
          .count;
  }
  if (entry.action == "finding") return;
  if (entry.fetched_a_package()) ++row(sandbox.packages, entry.purl).count;
  // Its verdict and its bytes come with its end, if it has one.
  if (entry.is_start && entry.allowed && entry.action != "dns")
    ++row(sandbox.still_open, host).count;
  if (const auto open = sandbox.still_open.find(host);
      entry.is_end && open != sandbox.still_open.end() && --open->second.count == 0) {
    sandbox.still_open.erase(open);
    --rows_;
  }
  if (!entry.is_start) add_ended(entry, sandbox, bar);
}

void Summary::add_ended(const Entry& entry, Sandbox& sandbox, Timeline::Bar& bar) {
  const std::string_view host = entry.host().empty() ? "-" : entry.host();
  if (entry.input_tokens + entry.output_tokens > 0) {
    add_to(row(sandbox.models, entry.model.empty() ? host : entry.model),
           {1, entry.input_tokens, entry.output_tokens});
  }
  if (entry.denied) {
    ++sandbox.refused;
    ++bar.refused;
    ++row(sandbox.refusals,
          std::string(entry.purl.empty() ? host : entry.purl).append(": ").append(entry.reason))
          .count;
  } else {
    ++bar.allowed;
    if (entry.action == "dns") ++sandbox.lookups;
    if (!entry.reason.empty() && entry.action != "dns")
      ++row(sandbox.reported, std::string(host).append(": ").append(entry.reason)).count;
  }
  const bool was_cut = entry.denied && !entry.domain.empty() && !entry.destination_ip.empty() &&
                       entry.reason != "private_address";
  if (entry.action == "dns" || (entry.denied && !was_cut)) return;
  if (!entry.denied) ++sandbox.allowed.count;
  if (was_never_sent(entry)) {
    ++row(sandbox.failures, std::string(host).append(": ").append(entry.error)).count;
    return;
  }
  add_to(sandbox.allowed, {0, entry.bytes_out, entry.bytes_in});
  add_to(row(was_cut ? sandbox.cut : sandbox.hosts, host), {1, entry.bytes_out, entry.bytes_in});
  bar.bytes_out += entry.bytes_out;
}

std::vector<std::pair<std::string, const Summary::Sandbox*>> Summary::sandboxes() const {
  StringMap<size_t> runs;
  for (const auto& [key, sandbox] : sandboxes_) ++runs[sandbox.name];
  std::vector<std::pair<std::string, const Sandbox*>> all;
  for (const auto& [key, sandbox] : sandboxes_) {
    if (sandbox.timeline.bars().empty()) continue;
    const bool is_shared = runs[sandbox.name] > 1 && !sandbox.id.empty();
    all.emplace_back(sandbox.name + (is_shared ? " (" + sandbox.id.substr(0, 12) + ")" : ""),
                     &sandbox);
  }
  std::ranges::sort(all, std::greater(), [](const auto& each) {
    return std::tuple(each.second->alerts > 0, each.second->allowed.bytes_out, each.first);
  });
  return all;
}

std::string Summary::Sandbox::marks() const {
  std::vector<std::string> all;
  if (only_reports) all.emplace_back("ran with --report-only, so its rules were not enforced");
  if (was_quarantined) all.emplace_back("was put in quarantine");
  return join(all, "; ");
}

std::vector<Summary::Row> Summary::top(const Rows& rows, size_t count) {
  std::vector<Row> all(rows.begin(), rows.end());
  std::ranges::sort(all, [](const Row& a, const Row& b) {
    return std::tuple(a.first != kOthers, a.second.bytes_out, a.second.count,
                      std::string_view(b.first)) > std::tuple(b.first != kOthers,
                                                              b.second.bytes_out, b.second.count,
                                                              std::string_view(a.first));
  });
  if (all.size() <= count) return all;
  Row rest(kOthers, Totals());
  for (size_t i = count; i < all.size(); ++i) add_to(rest.second, all[i].second);
  all.resize(count);
  all.push_back(rest);
  return all;
}

}  // namespace weir
