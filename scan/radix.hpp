#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "scan/byte_set.hpp"
#include "scan/matcher.hpp"

namespace weir {

// A way of writing bytes as digits of a few bits each.
struct Radix {
  std::string_view name;
  unsigned bits;
  ByteSet digits_and_line_ends;
  std::array<int8_t, 256> values;  // -1 for what is no digit

  // Nobody knows at which digit the data starts, so each of these alignments is decoded.
  unsigned alignments() const;
};

// Base64 in both alphabets, base32 and hexadecimal.
extern const std::array<Radix, 3> kRadixes;

// Joins the long runs of digits in a stream into one string of bits, with ones between them.
class RadixDecoder {
 public:
  // `shortest`: the fewest decoded bytes that are worth a look.
  RadixDecoder(const Radix& radix, size_t shortest);

  // Looks for runs only `within` these stretches. False if the window gave no bits.
  bool feed(const Window& window, const Stretches& within, std::string& packed);
  // The bytes that the last feed completed, for one alignment.
  void align(std::string_view packed, unsigned alignment, std::string& out) const;

 private:
  size_t take_run(const Window& window, size_t at, char*& out);

  const Radix& radix_;
  size_t shortest_run_;
  uint32_t carried_ = 0xff;  // the last whole byte, and the bits after it
  unsigned carried_bits_ = 8;
  unsigned loose_bits_ = 0;  // while feeding: those in `carried_` that are not yet written
  size_t bits_before_ = 0;
  size_t bits_after_ = 0;
  size_t word_ = 0;  // digits since the last blank
  bool in_run_ = false;
};

}  // namespace weir
