#pragma once

#include <string>

#include "audit/entry.hpp"

namespace weir {

// Writes records for a person, one a line, in columns. No control character of theirs gets through.
class LineView {
 public:
  explicit LineView(bool coloured) : coloured_(coloured) {}

  std::string line(const Entry& entry);

 private:
  std::string painted(std::string_view colour, const std::string& text) const;

  bool coloured_;
  size_t sandbox_width_ = 18;  // grows to the longest name so far
};

// What was asked for, such as "GET https://example.com/". Not yet safe to print.
std::string subject_of(const Entry& entry);
// The same for a life-cycle event.
std::string event_in_words(const Entry& entry);
// Of a sandbox-started record: what, by whom, and where.
std::string event_origin(const Entry& entry);
// What came of it, such as "200, 75 B out, 1.2 KiB in". Not yet safe to print.
std::string outcome_of(const Entry& entry);
// Such as "12 B" or "3.4 MiB".
std::string size_in_words(uint64_t bytes);

}  // namespace weir
