#include "scan/sieve.hpp"

#include <algorithm>

#include "scan/lanes.hpp"

namespace weir {
namespace {

using SieveTables = std::array<NibbleTable, Sieve::kWidth>;

// A bit for each of the lanes' places that fits.
template <size_t Width>
WEIR_VECTORISED uint64_t fits_at(const SieveTables& by_low, const SieveTables& by_high,
                                 const char* text) {
  Lanes groups = ~Lanes{};
  for (size_t i = 0; i < Width; ++i)
    groups &= look_up_halves(lanes_of(by_low[i]), lanes_of(by_high[i]), lanes_at(text + i));
  return zeros_in(groups) ^ ((uint64_t{1} << kLanes) - 1);
}

// Stops at the first place that fits, at `until` or past it, or where fewer than `Width` bytes are
// left.
template <size_t Width>
WEIR_VECTORISED size_t sift_in_lanes(const SieveTables& by_low, const SieveTables& by_high,
                                     std::string_view text, size_t at, size_t until) {
  const size_t end = std::min(until, text.size() - std::min(text.size(), Width - 1));
  for (const size_t last = std::min(end, text.size() - std::min(text.size(), kLanes + Width));
       at < last; at += kLanes) {
    if (const uint64_t fits = fits_at<Width>(by_low, by_high, text.data() + at); fits != 0)
      return at + static_cast<size_t>(std::countr_zero(fits));
  }
  if (at >= end) return at;
  std::array<char, 2 * kLanes> padded{};
  text.copy(padded.data(), padded.size(), at);
  const uint64_t fits = fits_at<Width>(by_low, by_high, padded.data()) | (uint64_t{1} << kLanes);
  return std::min(at + static_cast<size_t>(std::countr_zero(fits)), end);
}

}  // namespace

void Sieve::add(unsigned group, const Sequence& sequence) {
  const auto bit = static_cast<uint8_t>(1U << group);
  for (size_t i = 0; i < kWidth; ++i) {
    for (const char c : sequence[i]) {
      by_low_[i][static_cast<uint8_t>(c) & 15] |= bit;
      by_high_[i][static_cast<uint8_t>(c) >> 4] |= bit;
    }
    for (size_t half = 0; half < 16 && sequence[i].empty(); ++half) {
      by_low_[i][half] |= bit;
      by_high_[i][half] |= bit;
    }
  }
}

void Sieve::add(unsigned group, std::string_view literal) {
  Sequence sequence;
  for (size_t i = 0; i < std::min(kWidth, literal.size()); ++i) sequence[i] = literal.substr(i, 1);
  add(group, sequence);
}

// Of text, whose bytes have only six values of their high half.
double Sieve::share_let_through(unsigned group) const {
  const auto count = [&](const NibbleTable& table) {
    return static_cast<double>(
        std::ranges::count_if(table, [&](uint8_t groups) { return ((groups >> group) & 1) != 0; }));
  };
  double share = 1;
  for (size_t i = 0; i < width_; ++i)
    share *= count(by_low_[i]) / 16 * std::min(count(by_high_[i]) / 6, 1.0);
  return share;
}

void Sieve::add(std::string_view literal) {
  std::array<double, kGroups> costs{};
  for (unsigned group = 0; group < kGroups; ++group) {
    Sieve tried = *this;
    tried.add(group, literal);
    costs[group] = tried.share_let_through(group) - share_let_through(group);
  }
  add(static_cast<unsigned>(std::ranges::min_element(costs) - costs.begin()), literal);
}

size_t Sieve::next(std::string_view text, size_t from, size_t until) const {
  constexpr std::array kByWidth = {sift_in_lanes<2>, sift_in_lanes<3>, sift_in_lanes<4>};
  if (uses_vectors) from = kByWidth[width_ - 2](by_low_, by_high_, text, from, until);
  for (; from < until; ++from) {
    unsigned groups = UINT8_MAX;
    for (size_t i = 0; i < std::min(width_, text.size() - from); ++i) {
      const auto byte = static_cast<uint8_t>(text[from + i]);
      groups &= unsigned{by_low_[i][byte & 15]} & by_high_[i][byte >> 4];
    }
    if (groups != 0) return from;
  }
  return until;
}

}  // namespace weir
