#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <string>

#include "audit/entry.hpp"
#include "cli/control/views.hpp"

namespace weir {

// The recent part of a log, as the console shows it. Its size is bounded, and it is safe on any
// thread. All of its text is printable.
class LogWindow {
 public:
  static constexpr size_t kMaxRows = 50'000;
  // Alerts and refusals have lists of their own, so that a flood of requests pushes none out.
  static constexpr size_t kMaxAlerts = 1000;
  static constexpr size_t kMaxRefusals = 10'000;
  static constexpr size_t kMaxPackages = 5000;
  static constexpr size_t kMaxSandboxes = 2000;
  static constexpr size_t kPageSize = 200;

  struct Query {
    std::string
        list;  // alerts, denied or packages; or allowed or events, of all rows; or all of them
    std::string sandbox{};  // its ID, or its address if it has none
    std::string text{};
    uint64_t after = 0;
    uint64_t before = UINT64_MAX;
  };
  struct Traffic {
    std::string name;
    std::string image{};
    std::string user{};
    std::string ending{};
    uint64_t last_row = 0;
    uint64_t allowed = 0;
    uint64_t refused = 0;
    uint64_t alerts = 0;
    uint64_t bytes_out = 0;
    uint64_t bytes_in = 0;
    bool only_reports = false;
  };

  void add(const Entry& entry);

  // The newest that fit, newest first.
  View rows(const Query& query) const;
  // By ID.
  std::map<std::string, Traffic> traffic() const;
  uint64_t count() const;

 private:
  struct Row {
    uint64_t number;
    std::string time;
    std::string key;
    std::string sandbox;
    std::string_view verdict;  // static text
    std::string what;
    std::string outcome;
    std::string rule;
    std::string alert;
    std::string package;
  };
  using Rows = std::deque<std::shared_ptr<const Row>>;

  static bool fits(const Row& row, const Query& query);
  void count_traffic(const Entry& entry, const Row& row);

  mutable std::mutex mutex_;
  uint64_t count_ = 0;
  Rows all_;
  Rows alerts_;
  Rows refusals_;
  Rows packages_;
  std::map<std::string, Traffic> traffic_;
};

}  // namespace weir
