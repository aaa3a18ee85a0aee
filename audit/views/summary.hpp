#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "audit/entry.hpp"
#include "audit/views/timeline.hpp"
#include "base/text.hpp"

namespace weir {

// What a log adds up to. Its size is bounded, whatever the log holds.
class Summary {
 public:
  // Past each of these, the rest is added up under this name.
  static constexpr std::string_view kOthers = "(others)";
  static constexpr size_t kMaxSandboxes = 1000;
  static constexpr size_t kMaxRowsEach = 2000;
  static constexpr size_t kMaxRows = 100'000;
  static constexpr size_t kMaxAlertsListed = 50;

  struct Totals {
    uint64_t count = 0;
    uint64_t bytes_out = 0;
    uint64_t bytes_in = 0;
  };
  using Rows = StringMap<Totals>;
  using Row = std::pair<std::string, Totals>;

  struct Alert {
    int64_t time;
    std::string finding;
    std::string request;
    bool was_blocked;
  };
  // One run. Under `serve`, one address.
  struct Sandbox {
    std::string name;
    std::string id;
    std::string origin;
    bool only_reports = false;
    bool was_quarantined = false;
    int64_t first = INT64_MAX;
    int64_t last = 0;
    Totals allowed;
    uint64_t lookups = 0;
    uint64_t refused = 0;
    uint64_t alerts = 0;
    std::vector<Alert> first_alerts;
    Timeline timeline;
    Rows hosts;
    Rows cut;  // refused, after a part had been sent
    Rows failures;
    Rows still_open;
    Rows reported;
    Rows refusals;
    Rows findings;
    Rows packages;
    Rows models;  // with input tokens for bytes out, and output tokens for bytes in

    // What a reader must know first; empty if nothing.
    std::string marks() const;
  };

  void add(const Entry& entry);

  // Those with alerts first, then by bytes sent. Runs that share a name get their IDs.
  std::vector<std::pair<std::string, const Sandbox*>> sandboxes() const;
  // The largest, and one row for the rest.
  static std::vector<Row> top(const Rows& rows, size_t count);

  // Unclean stops, throttling and the like, by action.
  const Rows& incidents() const { return incidents_; }

 private:
  struct Start {
    std::string id;
    std::string origin{};
    bool only_reports = false;
  };

  Sandbox& sandbox_of(const Entry& entry);
  void add_event(const Entry& entry);
  static void add_alert(const Entry& entry, int64_t time, Sandbox& sandbox);
  void add_ended(const Entry& entry, Sandbox& sandbox, Timeline::Bar& bar);
  Totals& row(Rows& rows, std::string_view key);

  StringMap<Sandbox> sandboxes_;
  size_t rows_ = 0;
  std::deque<Start> starts_;
  Rows incidents_;
};

}  // namespace weir
