#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "scan/byte_set.hpp"
#include "scan/pattern.hpp"

namespace weir {

// The expression of a well-known format. Nearly all are a few runs of bytes in a row, each of which
// can end in only one place. Those are measured many bytes at a time, since a sender can make
// matches start at every few bytes and overlap. The rest are left to RE2, which they agree with.
class TokenPattern {
 public:
  struct Run {
    ByteSet bytes;
    size_t least = 1;
    size_t most = 1;
  };
  // In the order in which they are preferred.
  using Choices = std::vector<std::vector<Run>>;

  // The syntax is a part of RE2's: classes, \w, \s, counts with an upper bound, `?`, `|` and
  // `(?:)`.
  TokenPattern(std::string_view expression, Pattern::Case letter_case);

  // The length of the match with which the text starts, within its first `most` bytes.
  std::optional<size_t> match(std::string_view text, size_t most) const;

 private:
  Choices choices_;
  std::optional<Pattern> general_;
};

}  // namespace weir
