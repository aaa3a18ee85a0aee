#include "scan/radix.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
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

// For each half of the lanes, where the bytes of two groups lie, from the highest of the first on.
constexpr NibbleTable order_of_bytes(unsigned width) {
  NibbleTable order{};
  for (unsigned i = 0; i < 2 * width; ++i)
    order[i] = static_cast<uint8_t>((i / width * 8) + width - 1 - (i % width));
  return order;
}

// Takes whole groups of eight digits, which give whole bytes. It writes up to 32 bytes too many.
WEIR_VECTORISED size_t decode_in_lanes(const Radix& radix, std::string_view text, char*& out) {
  using Shorts = uint16_t __attribute__((vector_size(kLanes)));
  using Words = uint32_t __attribute__((vector_size(kLanes)));
  using Groups = uint64_t __attribute__((vector_size(kLanes)));
  static constexpr std::array kOrders = {order_of_bytes(4), order_of_bytes(5), order_of_bytes(6)};
  constexpr uint8_t kFirstRow = 2;
  const unsigned width = radix.bits;
  const Lanes order = lanes_of(kOrders[width - 4]);
  std::array<Lanes, 6> rows;  // NOLINT(*-member-init)
  for (size_t row = 0; row < rows.size(); ++row) {
    NibbleTable table{};
    std::memcpy(table.data(), &radix.values[(kFirstRow + row) * 16], table.size());
    rows[row] = lanes_of(table) + 1;
  }
  char* to = out;
  size_t at = 0;
  while (at + kLanes <= text.size()) {
    const Lanes bytes = lanes_at(text.data() + at);
    Lanes values{};  // one too high, so that 0 stands for no digit
    for (size_t row = 0; row < rows.size(); ++row) {
      values |= look_up(rows[row], bytes & 15) &
                reinterpret_cast<Lanes>(bytes >> 4 == static_cast<uint8_t>(kFirstRow + row));
    }
    const Lanes decoded = look_up(
        joined<Groups>(joined<Words>(joined<Shorts>(values - 1, width), 2 * width), 4 * width),
        order);
    for (size_t half = 0; half < kLanes / 16; ++half)
      std::memcpy(to + (half * 2 * width), reinterpret_cast<const char*>(&decoded) + (half * 16),
                  16);
    // A branch, so that the next turn need not wait for this one's count.
    if (const uint64_t others = zeros_in(values); others != 0) {
      const auto groups = static_cast<size_t>(std::countr_zero(others)) / 8;
      out = to + (groups * width);
      return at + (groups * 8);
    }
    to += kLanes / 8 * width;
    at += kLanes;
  }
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
    if (loose == 0 && std::exchange(starts_a_line, false) && uses_vectors) {
      const size_t count = decode_in_lanes(radix_, text.substr(at), to);
      bits = static_cast<uint8_t>(to[-1]);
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

bool RadixDecoder::feed(const Window& window, const Stretches& within, std::string& packed) {
  const std::string_view text = window.text;
  auto stretch = within.begin();
  std::optional<RunFinder> runs;
  const auto next_run = [&](size_t from) {
    for (; stretch != within.end(); ++stretch, runs.reset()) {
      if (!runs)
        runs.emplace(radix_.digits_and_line_ends, text.substr(0, stretch->end), shortest_run_);
      const size_t found = runs->next(std::max(from, stretch->begin));
      if (found < stretch->end) return found;
    }
    return text.size();
  };
  size_t at =
      in_run_ ? window.fresh : next_run(window.fresh - std::min(window.fresh, shortest_run_ - 1));
  if (at == text.size() && !in_run_) return false;

  // Each run is so much longer than its bytes that it has room for the ones after it.
  constexpr size_t kMargin = 32;
  if (packed.size() < text.size() + kMargin) packed.resize(text.size() + kMargin);
  char* out = packed.data();
  bits_before_ = carried_bits_;
  loose_bits_ = carried_bits_ - 8;
  *out++ = static_cast<char>(carried_ >> loose_bits_);
  do {
    at = next_run(take_run(window, at, out));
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
