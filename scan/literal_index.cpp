#include "scan/literal_index.hpp"

namespace weir {
namespace {

constexpr size_t kSlotBits = 14;
constexpr size_t kMaxSampled = 16;

size_t slot_of(uint32_t bytes) { return (bytes * 0x9e3779b1U) >> (32 - kSlotBits); }
size_t second_slot_of(uint32_t bytes) { return slot_of(~bytes * bytes); }

}  // namespace

LiteralIndex::LiteralIndex(const std::vector<std::string_view>& literals, bool folds)
    : slots_(literals.empty() ? 0 : size_t{1} << kSlotBits), fold_(folds ? 0x20202020 : 0) {
  size_t sampled = kMaxSampled;
  for (const std::string_view literal : literals) sampled = std::min(sampled, literal.size());
  stride_ = sampled - kMinLength + 1;
  for (size_t i = 0; i < literals.size(); ++i) {
    const std::string_view literal = literals[i];
    for (size_t at = literal.size() - sampled; at + kMinLength <= literal.size(); ++at) {
      grams_.push_back({gram_at(&literal[at]), at, i});
      slots_[slot_of(grams_.back().bytes)] |= 1;
      slots_[second_slot_of(grams_.back().bytes)] |= 2;
    }
  }
  std::ranges::stable_sort(grams_, {}, &Gram::bytes);
}

size_t LiteralIndex::next_sample(std::string_view text, size_t at) const {
  constexpr size_t kAtOnce = 4;
  const uint8_t* const slots = slots_.data();
  const size_t stride = stride_;
  for (; at + kMinLength <= text.size(); at += stride) {
    // One branch for several samples.
    for (; at + (kAtOnce * stride) + kMinLength <= text.size(); at += kAtOnce * stride) {
      unsigned found = 0;
      for (size_t i = 0; i < kAtOnce; ++i)
        found |= slots[slot_of(gram_at(text.data() + at + (i * stride)))];
      if ((found & 1) != 0) break;
    }
    // Most of what the first test lets by, the second does not, and it needs no search.
    const uint32_t bytes = gram_at(text.data() + at);
    if ((slots[slot_of(bytes)] & 1) != 0 && (slots[second_slot_of(bytes)] & 2) != 0) return at;
  }
  return text.size();
}

}  // namespace weir
