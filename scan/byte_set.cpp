#include "scan/byte_set.hpp"

#include <algorithm>
#include <bit>

#include "scan/lanes.hpp"

namespace weir {
namespace {

// Both set a bit for each member among `words` times 64 bytes.
void mark_one_by_one(const ByteSet& set, const char* text, size_t words, uint64_t* marks) {
  for (size_t word = 0; word < words; ++word) {
    uint64_t bits = 0;
    for (size_t i = 0; i < 64; ++i) bits |= (set.contains(*text++) ? uint64_t{1} : 0) << i;
    marks[word] = bits;
  }
}

WEIR_VECTORISED void mark_in_lanes(const ByteSet& set, const char* text, size_t words,
                                   uint64_t* marks) {
  const Lanes rows = lanes_of(set.rows());
  const Lanes columns = lanes_of({1, 2, 4, 8, 16, 32, 64, 128});
  for (size_t word = 0; word < words; ++word) {
    uint64_t outsiders = 0;
    for (size_t shift = 0; shift < 64; shift += kLanes, text += kLanes)
      outsiders |= zeros_in(look_up_halves(rows, columns, lanes_at(text))) << shift;
    marks[word] = ~outsiders;
  }
}

// Stops at the first outsider, at `most` or past it, or where too little text is left.
WEIR_VECTORISED size_t span_in_lanes(const ByteSet& set, std::string_view text, size_t most) {
  const Lanes rows = lanes_of(set.rows());
  const Lanes columns = lanes_of({1, 2, 4, 8, 16, 32, 64, 128});
  size_t at = 0;
  for (; at < most && at + kLanes <= text.size(); at += kLanes) {
    const uint64_t outsiders = zeros_in(look_up_halves(rows, columns, lanes_at(text.data() + at)));
    if (outsiders != 0) return at + static_cast<size_t>(std::countr_zero(outsiders));
  }
  return at;
}

// Keeps the bits of `words` that start `length` set bits, which may run on into the word after.
template <class Words>
[[gnu::always_inline]] inline void keep_starts(Words& words, Words& after, size_t length) {
  for (size_t covered = 1; covered < length;) {
    const size_t shift = std::min(covered, length - covered);
    words &= (words >> shift) | (after << (64 - shift));
    after &= after >> shift;
    covered += shift;
  }
}

// It reads one word more, and gives how many it has done.
WEIR_VECTORISED size_t keep_starts_in_lanes(uint64_t* marks, size_t count, size_t length) {
  using Words = uint64_t __attribute__((vector_size(kLanes)));
  size_t at = 0;
  for (; at + (kLanes / 8) <= count; at += kLanes / 8) {
    Words words;
    Words after;
    std::memcpy(&words, marks + at, kLanes);
    std::memcpy(&after, marks + at + 1, kLanes);
    keep_starts(words, after, length);
    std::memcpy(marks + at, &words, kLanes);
  }
  return at;
}

}  // namespace

bool ByteSet::meets(const ByteSet& other) const {
  return !std::ranges::equal(rows_, other.rows_, [](uint8_t a, uint8_t b) { return (a & b) == 0; });
}

size_t ByteSet::span(std::string_view text, size_t most) const {
  size_t at = uses_vectors ? span_in_lanes(*this, text, most) : 0;
  while (at < most && contains(text[at])) ++at;
  return std::min(at, most);
}

RunFinder::RunFinder(const ByteSet& set, std::string_view text, size_t length)
    : set_(set), text_(text), length_(std::min(length, kMaxRunLength)) {}

void RunFinder::survey(size_t from) {
  // One word more, for the runs that start near the end.
  const std::string_view text = text_.substr(from, kSurveyed + 64);
  const size_t whole = text.size() / 64;
  const auto mark = uses_vectors ? mark_in_lanes : mark_one_by_one;
  mark(set_, text.begin(), whole, starts_.data());
  std::array<char, 64> rest{};
  rest.fill('\x80');
  text.copy(rest.data(), rest.size(), whole * 64);
  mark(set_, rest.data(), 1, &starts_[whole]);
  starts_[whole + 1] = 0;

  begin_ = from;
  end_ = from + std::min(text.size(), kSurveyed);
  size_t word = uses_vectors ? keep_starts_in_lanes(starts_.data(), whole + 1, length_) : 0;
  for (; word <= whole; ++word) {
    uint64_t after = starts_[word + 1];
    keep_starts(starts_[word], after, length_);
  }
}

size_t RunFinder::first_surveyed(size_t from, uint64_t flip) const {
  const uint64_t* const words = starts_.data();
  const size_t count = (end_ - begin_ + 63) / 64;
  size_t word = (from - begin_) / 64;
  uint64_t bits = (words[word] ^ flip) & (UINT64_MAX << ((from - begin_) % 64));
  while (bits == 0 && ++word < count) bits = words[word] ^ flip;
  return std::min(begin_ + (word * 64) + static_cast<size_t>(std::countr_zero(bits)), end_);
}

size_t RunFinder::next(size_t from) {
  for (; from + length_ <= text_.size(); from = end_) {
    if (from < begin_ || from >= end_) survey(from);
    if (const size_t found = first_surveyed(from, 0); found < end_) return found;
  }
  return text_.size();
}

size_t RunFinder::end_of_starts(size_t at) {
  while ((at = first_surveyed(at, UINT64_MAX)) == end_ && at < text_.size()) survey(at);
  return at;
}

Stretches stretches_of(const ByteSet& set, size_t length, std::string_view text, size_t from) {
  // Runs that are closer cost less to search as one.
  constexpr size_t kMinGap = 16;
  length = std::clamp<size_t>(length, 1, RunFinder::kMaxRunLength);
  RunFinder runs(set, text, length);
  Stretches stretches;
  for (size_t at = runs.next(from); at < text.size(); at = runs.next(stretches.back().end)) {
    if (stretches.empty() || at > stretches.back().end + kMinGap) stretches.push_back({at, at});
    stretches.back().end = runs.end_of_starts(at) + length - 1;
  }
  return stretches;
}

}  // namespace weir
