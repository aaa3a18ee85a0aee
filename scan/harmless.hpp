#pragma once

#include <optional>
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
  // Looked for once, however many tokens overlap. Sorted by where they begin.
  std::optional<Stretches> signs_;
};

}  // namespace weir
