#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

namespace weir {

// Finds any number of literals at one cost, by sampling the text for a piece of their last few
// bytes. The longer the shortest is, the fewer samples it takes.
class LiteralIndex {
 public:
  static constexpr size_t kMinLength = 4;

  LiteralIndex() = default;
  // With `folds`, letter case is ignored.
  LiteralIndex(const std::vector<std::string_view>& literals, bool folds);

  // Calls visit(number, place) wherever that literal may start, from `from` on.
  template <class Visit>
  void search(std::string_view text, size_t from, Visit visit) const {
    if (grams_.empty()) return;
    for (size_t at = from; (at = next_sample(text, at)) < text.size(); at += stride_) {
      const uint32_t bytes = gram_at(text.data() + at);
      for (const Gram& gram : std::ranges::equal_range(grams_, bytes, {}, &Gram::bytes)) {
        if (at >= from + gram.offset) visit(gram.literal, at - gram.offset);
      }
    }
  }

 private:
  struct Gram {
    uint32_t bytes;
    size_t offset;
    size_t literal;
  };

  uint32_t gram_at(const char* text) const {
    uint32_t bytes = 0;
    std::memcpy(&bytes, text, sizeof bytes);
    return bytes | fold_;
  }
  size_t next_sample(std::string_view text, size_t at) const;

  std::vector<Gram> grams_;  // sorted by their bytes
  std::vector<uint8_t> slots_;
  size_t stride_ = 1;
  uint32_t fold_ = 0;
};

}  // namespace weir
