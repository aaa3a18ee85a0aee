#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <vector>

namespace weir {

inline constexpr std::string_view kUpperLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
inline constexpr std::string_view kLowerLetters = "abcdefghijklmnopqrstuvwxyz";
inline constexpr std::string_view kDecimalDigits = "0123456789";

// A set of ASCII characters, laid out so that one instruction can test many bytes against it.
class ByteSet {
 public:
  constexpr ByteSet(std::initializer_list<std::string_view> groups) {
    for (const std::string_view group : groups) {
      for (const char c : group) add(c);
    }
  }
  bool operator==(const ByteSet&) const = default;

  constexpr void add(char c) { rows_[c & 15] |= static_cast<uint8_t>(1U << (c >> 4)); }
  constexpr bool contains(char c) const {
    const auto byte = static_cast<uint8_t>(c);
    return ((unsigned{rows_[byte & 15]} >> (byte >> 4)) & 1) != 0;
  }
  bool meets(const ByteSet& other) const;
  // How many members the text starts with, up to `most`, which is within it.
  size_t span(std::string_view text, size_t most) const;
  // By a character's low four bits: which values of its high four bits are in the set.
  const std::array<uint8_t, 16>& rows() const { return rows_; }

 private:
  std::array<uint8_t, 16> rows_{};
};

// Finds where many members of a set stand in a row. Ordinary text has few such places, so this is
// what lets the scanner skip most of it.
class RunFinder {
 public:
  static constexpr size_t kMaxRunLength = 64;

  RunFinder(const ByteSet& set, std::string_view text, size_t length);

  // The first such place at or after `from`; the size of the text if there is none.
  size_t next(size_t from);
  // For a place that next() has just given: the first one after it that is no such place.
  size_t end_of_starts(size_t at);

 private:
  static constexpr size_t kWords = 64;
  static constexpr size_t kSurveyed = kWords * 64;

  void survey(size_t from);
  // The first place that is one, or with `flip` of all ones that is none. end_ if there is none.
  size_t first_surveyed(size_t from, uint64_t flip) const;

  ByteSet set_;
  std::string_view text_;
  size_t length_;
  size_t begin_ = 0;  // of what has been surveyed
  size_t end_ = 0;
  std::array<uint64_t, kWords + 3> starts_;  // a bit for each of its bytes
};

struct Stretch {
  size_t begin;
  size_t end;
};
using Stretches = std::vector<Stretch>;

// In order, the parts of the text from `from` on that hold all its runs of `length` members.
Stretches stretches_of(const ByteSet& set, size_t length, std::string_view text, size_t from);

}  // namespace weir
