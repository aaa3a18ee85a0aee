#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "audit/entry.hpp"

namespace weir {

// Verifies a log's lines by their checkpoints, with no secret.
class CheckpointCheck {
 public:
  using Report = std::function<void(const std::string& problem)>;

  // `held` are checkpoints that were taken earlier, and that this key has signed. The log must
  // still have each of them.
  CheckpointCheck(CheckpointKey key, const std::vector<Checkpoint>& held, Report report);

  void add(std::string_view line);
  void finish();

  // The range that checkpoints cover; 0 for none.
  uint64_t first() const { return first_; }
  uint64_t last() const { return previous_.last; }
  bool ends_with_a_stop() const { return ends_with_a_stop_; }
  // What could not be checked, and is no sign of tampering.
  const std::vector<std::string>& remarks() const { return remarks_; }

 private:
  bool covers_its_lines(const Checkpoint& checkpoint) const;
  void check_place(const Checkpoint& checkpoint, uint64_t uncovered);
  void compare_with_held(const Checkpoint& checkpoint);

  CheckpointKey key_;
  std::multimap<uint64_t, std::string> held_;  // digests, by their last record
  Report report_;
  EntryParser parser_;
  std::deque<std::string> lines_;  // the last of those since the previous checkpoint
  size_t size_ = 0;
  uint64_t count_ = 0;  // of all of those
  Checkpoint previous_;
  uint64_t first_ = 0;
  bool starts_a_file_ = false;
  bool follows_a_rotation_ = false;  // by the word of its first checkpoint
  bool ends_with_a_stop_ = false;
  std::vector<std::string> remarks_;
};

}  // namespace weir
