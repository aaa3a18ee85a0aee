#pragma once

#include <array>
#include <cstdint>

#include "http/json_outline.hpp"

namespace weir {

// The tokens of one call, as its reply has told them so far.
class TokenUsage {
 public:
  static constexpr size_t kDepth = 5;

  // For each value of a reply's JSON, or of one of its events.
  void take(const JsonOutline::Value& value);

  uint64_t input() const;
  uint64_t output() const;
  bool is_known() const { return is_known_; }
  // The provider has finished, so nothing is gained by hanging up.
  bool is_final() const { return is_known_ && is_last_; }
  bool is_error() const { return is_error_; }

 private:
  std::array<uint64_t, 7> counts_{};
  bool is_known_ = false;
  bool is_last_ = false;
  bool is_error_ = false;
};

}  // namespace weir
