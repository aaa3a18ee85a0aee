#pragma once

#include <bitset>
#include <optional>

#include "scan/byte_set.hpp"
#include "scan/pattern.hpp"

namespace weir {

// What holds of every match of a pattern. It errs on the side of too many bytes, and too short.
struct PatternShape {
  std::bitset<256> bytes;
  size_t shortest = 0;

  // RE2 cannot say, so its syntax is read here. Of an unusual one, nothing is claimed.
  static PatternShape of(const Pattern& pattern);
  // Nothing if a match may hold more than ASCII.
  std::optional<ByteSet> ascii() const;
};

}  // namespace weir
