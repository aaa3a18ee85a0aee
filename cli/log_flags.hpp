#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "audit/entry.hpp"
#include "audit/log_reader.hpp"
#include "cli/shared_flags.hpp"

namespace weir {

// Which log to read.
class LogSource {
 public:
  explicit LogSource(CommandLine& line);

  // Throws unless it can be read, or has yet to be written and `may_be_missing`.
  LogReader open(int64_t since, bool may_be_missing) const;
  bool is_default() const { return !path_; }
  const StateFlag& state() const { return state_; }

 private:
  std::optional<std::string> path_;
  StateFlag state_;
};

// Which log to read, and which of its records.
class LogFlags {
 public:
  // Both are valid only during the call.
  using Visit = std::function<void(const Entry& entry, std::string_view line)>;
  enum class Manner : uint8_t { quietly, with_progress, following };

  explicit LogFlags(CommandLine& line);

  // The records that say what a sandbox's policy was then pass the filters of time and host.
  void keep_policies() { keeps_policies_ = true; }
  void read(const Visit& visit, Manner manner) { read(open(manner), visit, manner); }
  // The same in two steps, of which the first throws InputError, and the second suits any thread.
  LogReader open(Manner manner);
  void read(LogReader reader, const Visit& visit, Manner manner) const;
  bool is_default() const { return source_.is_default(); }
  const StateFlag& state() const { return source_.state(); }

 private:
  void parse_filters();
  bool wants(const Entry& entry) const;

  std::vector<std::string> sandboxes_;
  std::vector<std::string> host_texts_;
  std::optional<std::string> since_text_;
  std::optional<std::string> until_text_;
  LogSource source_;
  std::vector<Rule> hosts_;
  int64_t since_ = 0;
  int64_t until_ = INT64_MAX;
  bool keeps_policies_ = false;
};

// "Reading the log: 42%" on a terminal, until it goes out of scope.
class Progress {
 public:
  Progress(const LogReader& reader, bool wanted);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { erase(); }

  void count_line();
  void erase();

 private:
  const LogReader& reader_;
  bool enabled_;
  bool shown_ = false;
  uint64_t lines_ = 0;
};

}  // namespace weir
