#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "scan/detectors.hpp"
#include "scan/harmless.hpp"

namespace weir {

// Something found. The same value may be found more than once.
struct Match {
  const Detector& detector;
  std::string_view value;
  std::string_view encoding;  // outermost first, such as "json+base64"; empty for none
};
using OnMatch = std::function<void(const Match&)>;

// The newest bytes of a stream, with enough of the earlier ones in front.
struct Window {
  std::string_view text;
  size_t fresh = 0;     // where the newest start
  uint64_t offset = 0;  // of the text in its stream
  bool last = false;
};

// Finds matches in one stream, as it stands.
class Matcher {
 public:
  // How much on each side of a token can decide whether it is one.
  static constexpr size_t kContext = 16;

  struct Manner {
    // The stream is decoded from digits, and stray ones may have put junk beside a token.
    bool junk_at_edges = false;
    // The stream is taken up in the middle, so its first bytes are only context.
    bool starts_cut = false;
  };

  Matcher(const Detectors& detectors, Manner manner) : detectors_(detectors), manner_(manner) {}

  // The long words in which a token, or a run of digits to decode, could reach the newest bytes.
  Stretches words_in(const Window& window) const;
  // `clock` is any count that grows with the input.
  void feed(const Window& window, const Stretches& words, std::string_view encoding, uint64_t clock,
            const OnMatch& report);

  // Since when a match has waited for the bytes that could still show it to be none.
  std::optional<uint64_t> undecided_since() const;
  // Reports those matches without waiting any longer.
  void settle(std::string_view encoding, const OnMatch& report);

 private:
  struct Undecided {
    const Detector* detector;
    std::string value;
    uint64_t begin;
    uint64_t since;
  };

  size_t start_of_search(const Window& window) const;
  bool holds(const Detectors::Hit& hit, std::string_view text, Harmless& harmless) const;

  const Detectors& detectors_;
  Manner manner_;
  std::vector<Undecided> undecided_;
};

}  // namespace weir
