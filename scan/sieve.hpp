#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace weir {

// Finds the places where any of many short sequences may start, in one pass. It misses none, and
// lets a few others through. Sequences are put in eight groups, and it works best where those of
// one group are alike.
class Sieve {
 public:
  static constexpr size_t kWidth = 4;
  static constexpr unsigned kGroups = 8;
  // The bytes that each place may hold. Empty stands for any.
  using Sequence = std::array<std::string_view, kWidth>;

  // It looks at the first `width` bytes, from 2 on. Fewer take less time, and let more through.
  explicit Sieve(size_t width = kWidth) : width_(width) {}

  void add(unsigned group, const Sequence& sequence);
  // Its first bytes.
  void add(unsigned group, std::string_view literal);
  // Into the group where it lets the fewest more through.
  void add(std::string_view literal);

  // The first such place from `from` on and before `until`; else `until`. Near the end of the text,
  // it is enough that what is there fits.
  size_t next(std::string_view text, size_t from, size_t until) const;

 private:
  // For each place, by a half of its byte: the groups in which it fits.
  using Tables = std::array<std::array<uint8_t, 16>, kWidth>;

  double share_let_through(unsigned group) const;

  size_t width_;
  Tables by_low_{};
  Tables by_high_{};
};

}  // namespace weir
