#pragma once

#include <string_view>

#include "scan/token_formats.hpp"

namespace weir {

// Tells which tokens of one text are no secrets: a documented example, a row of x's, and the key ID
// in a signed URL or header.
class Harmless {
 public:
  explicit Harmless(std::string_view text) : text_(text) {}

  bool includes(const TokenFormat& format, Stretch token);

 private:
  bool is_example(Stretch token);

  std::string_view text_;
  // No sign of an example starts in it, so tokens that overlap need not search it again.
  Stretch signless_{};
};

}  // namespace weir
