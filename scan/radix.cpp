#include "scan/radix.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "scan/lanes.hpp"

namespace weir {
namespace {

// After this many digits a blank is taken for indentation, or for a line end that a shell ate.
constexpr size_t kMinLineLength = 32;

constexpr Radix make_radix(std::string_view name, unsigned bits, std::string_view digits,
                           std::string_view other_digits) {
  Radix radix{name, bits, {digits, other_digits, "\r\n"}, {}};
  radix.values.fill(-1);
  for (size_t i = 0; i < digits.size(); ++i) {
    radix.values[static_cast<uint8_t>(digits[i])] = static_cast<int8_t>(i);
    radix.values[static_cast<uint8_t>(other_digits[i])] = static_cast<int8_t>(i);
  }
  return radix;
}

// Joins each pair of neighbours, which are `width` bits long, and of which the first is the higher.
template <class Pairs>
WEIR_VECTORISED Lanes joined(Lanes lanes, unsigned width) {
  constexpr unsigned kHalf = 4 * sizeof(Pairs{}[0]);
  const auto pairs = reinterpret_cast<Pairs>(lanes);
  return reinterpret_cast<Lanes>((((pairs << kHalf) >> kHalf) << width) | (pairs >> kHalf));
}

// Takes whole groups of eight digits, which give whole bytes, and so leave `loose` as it is. It
// writes up to eight bytes too many.
WEIR_VECTORISED size_t decode_in_lanes(const Radix& radix, std::string_view text, unsigned loose,
                                       uint32_t& carried, char*& out) {
  using Shorts = uint16_t __attribute__((vector_size(kLanes)));
  using Words = uint32_t __attribute__((vector_size(kLanes)));
  using Groups = uint64_t __attribute__((vector_size(kLanes)));
  const unsigned width = radix.bits;
  uint64_t bits = carried;
  char* to = out;
  size_t at = 0;
  for (size_t count = kLanes; count == kLanes && at + kLanes <= text.size(); at += count) {
    const Lanes bytes = lanes_at(text.data() + at);
    Lanes values{};  // one too high, so that 0 stands for no digit
    for (uint8_t row = 2; row < 8; ++row) {
      NibbleTable table{};
      std::memcpy(table.data(), &radix.values[size_t{row} * 16], table.size());
      values |=
          look_up(lanes_of(table) + 1, bytes & 15) & reinterpret_cast<Lanes>(bytes >> 4 == row);
    }
    count =
        static_cast<size_t>(std::countr_zero(zeros_in(values) | (uint64_t{1} << kLanes))) / 8 * 8;
    const auto groups = reinterpret_cast<Groups>(
        joined<Groups>(joined<Words>(joined<Shorts>(values - 1, width), 2 * width), 4 * width));
    for (size_t i = 0; i < count / 8; ++i, to += width) {
      bits = (bits << (8 * width)) | groups[i];
      const uint64_t in_order = __builtin_bswap64((bits >> loose) << (64 - (8 * width)));
      std::memcpy(to, &in_order, sizeof in_order);
    }
  }
  carried = static_cast<uint32_t>(bits);
  out = to;
  return at;
}

WEIR_VECTORISED size_t shift_in_lanes(std::string_view bytes, unsigned shift, std::string& out) {
  const char* const from = bytes.data();
  char* const to = out.data();
  const size_t count = out.size();
  size_t at = 0;
  for (; at + kLanes <= count; at += kLanes) {
    using Shorts = uint16_t __attribute__((vector_size(kLanes)));
    // There is no shift of single bytes, so what crosses into a neighbour is masked.
    const auto high =
        reinterpret_cast<Lanes>(reinterpret_cast<Shorts>(lanes_at(from + at)) << shift);
    const auto low =
        reinterpret_cast<Lanes>(reinterpret_cast<Shorts>(lanes_at(from + at + 1)) >> (8 - shift));
    const auto mask = static_cast<uint8_t>(0xff << shift);
    const Lanes shifted = (high & mask) | (low & static_cast<uint8_t>(~mask));
    std::memcpy(to + at, &shifted, sizeof shifted);
  }
  return at;
}

}  // namespace

constexpr std::array<Radix, 3> kRadixes = {
    make_radix("base64", 6, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/",
               "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"),
    make_radix("base32", 5, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", "abcdefghijklmnopqrstuvwxyz234567"),
    make_radix("hex", 4, "0123456789ABCDEF", "0123456789abcdef")};

unsigned Radix::alignments() const { return 8 / std::gcd(bits, 8U); }

RadixDecoder::RadixDecoder(const Radix& radix, size_t shortest)
    : radix_(radix),
      shortest_run_(
          std::min(((shortest * 8) + radix.bits - 1) / radix.bits, RunFinder::kMaxRunLength)) {}

// Gives the place at which the run, or the window, ends.
size_t RadixDecoder::take_run(const Window& window, size_t at, char*& out) {
  // In locals, since a write through `out` could otherwise be to any of them.
  const std::string_view text = window.text;
  const int8_t* const values = radix_.values.data();
  const unsigned width = radix_.bits;
  uint32_t bits = carried_;
  unsigned loose = loose_bits_;
  size_t word = word_;
  char* to = out;

  for (bool starts_a_line = true; at < text.size(); ++at) {
    if (std::exchange(starts_a_line, false) && uses_vectors) {
      const size_t count = decode_in_lanes(radix_, text.substr(at), loose, bits, to);
      word += count;
      at += count;
      if (at == text.size()) break;
    }
    const char c = text[at];
    // NOLINTNEXTLINE(readability-inconsistent-ifelse-braces): the attribute misleads it.
    if (const int8_t value = values[static_cast<uint8_t>(c)]; value >= 0) [[likely]] {
      bits = (bits << width) | static_cast<uint8_t>(value);
      loose += width;
      *to = static_cast<char>(bits >> (loose % 8));
      to += loose / 8;
      loose %= 8;
      ++word;
    } else if ((c == ' ' || c == '\t') && (word == 0 || word >= kMinLineLength)) {
      word = 0;
    } else if (c == '\r' || c == '\n') {
      starts_a_line = word >= kMinLineLength && at + 1 < text.size() && text[at + 1] > ' ';
    } else {
      break;
    }
  }
  in_run_ = at < text.size() ? false : !window.last;
  // Two bytes of ones hold a whole one at every alignment, and that is in no token.
  for (int i = 0; i < 2 && !in_run_; ++i) {
    bits = (bits << 8) | 0xff;
    *to++ = static_cast<char>(bits >> loose);
  }
  carried_ = bits;
  loose_bits_ = loose;
  word_ = in_run_ ? word : 0;
  out = to;
  return at;
}

bool RadixDecoder::feed(const Window& window, std::string& packed) {
  const std::string_view text = window.text;
  RunFinder runs(radix_.digits_and_line_ends, text, shortest_run_);
  size_t at =
      in_run_ ? window.fresh : runs.next(window.fresh - std::min(window.fresh, shortest_run_ - 1));
  if (at == text.size() && !in_run_) return false;

  // Each run is so much longer than its bytes that it has room for the ones after it.
  constexpr size_t kMargin = 16;
  if (packed.size() < text.size() + kMargin) packed.resize(text.size() + kMargin);
  char* out = packed.data();
  bits_before_ = carried_bits_;
  loose_bits_ = carried_bits_ - 8;
  *out++ = static_cast<char>(carried_ >> loose_bits_);
  do {
    at = runs.next(take_run(window, at, out));
  } while (at < text.size());

  *out = static_cast<char>(carried_ << (8 - loose_bits_));
  bits_after_ = (static_cast<size_t>(out - packed.data()) * 8) + loose_bits_;
  carried_bits_ = 8 + loose_bits_;
  return bits_after_ > bits_before_;
}

void RadixDecoder::align(std::string_view packed, unsigned alignment, std::string& out) const {
  const unsigned shift = alignment * (8 / radix_.alignments());
  const size_t first = (bits_before_ - shift) / 8;
  out.resize(((bits_after_ - shift) / 8) - first);
  const std::string_view from = packed.substr(first);
  size_t at = uses_vectors ? shift_in_lanes(from, shift, out) : 0;
  for (; at < out.size(); ++at) {
    out[at] = static_cast<char>((static_cast<uint8_t>(from[at]) << shift) |
                                (static_cast<uint8_t>(from[at + 1]) >> (8 - shift)));
  }
}

}  // namespace weir
