#include "scan/lanes.hpp"

#include <doctest/doctest.h>

#include "scan/radix.hpp"
#include "scan/sieve.hpp"
#include "scan/unescaping.hpp"
#include "tests/unit/scan/samples.hpp"

namespace weir {
namespace {

using samples::Dice;

// What `work` gives with the vector unit, and without.
auto both_ways(const auto& work) {
  uses_vectors = false;
  auto plain = work();
  uses_vectors = has_vector_unit();
  return std::pair(work(), std::move(plain));
}

// Runs of every length, of several alphabets, with bytes of every value between them.
std::string patchwork(Dice& dice) {
  const auto alphabets = std::to_array<std::string_view>(
      {samples::kBase62, "0123456789abcdefABCDEF", "ABCDEFGHIJKLMNOP234567", "abcXYZ019+/-_",
       R"(ab\\n"u0%2f)", "abcdefghijklmnopqrstuvwxyzabcdefghijklmnopqrstuvwxyz\\"});
  std::string text;
  for (size_t runs = dice.below(40); runs > 0; --runs) {
    text += dice.text(dice.below(300), alphabets[dice.below(alphabets.size())]);
    text += dice.below(3) == 0 ? '\n' : static_cast<char>(dice.below(256));
  }
  return text;
}

}  // namespace

TEST_CASE("a sieve misses no literal, and stops at the same places without vectors") {
  for (unsigned seed = 0; seed < 300; ++seed) {
    Dice dice(seed);
    const std::string text = patchwork(dice) + dice.text(9);
    Sieve sieve(2 + dice.below(3));
    std::vector<size_t> planted;
    for (size_t count = 1 + dice.below(20); count > 0; --count) {
      planted.push_back(dice.below(text.size()));
      sieve.add(std::string_view(text).substr(planted.back(), 2 + dice.below(5)));
    }
    const auto [fast, plain] = both_ways([&] {
      std::vector<size_t> places;
      for (size_t at = 0; (at = sieve.next(text, at, text.size())) < text.size(); ++at)
        places.push_back(at);
      return places;
    });
    CAPTURE(seed);
    CHECK(fast == plain);
    for (const size_t place : planted) CHECK(std::ranges::binary_search(fast, place));
  }
}

TEST_CASE("runs are found where counting finds them, with vectors and without") {
  for (unsigned seed = 0; seed < 300; ++seed) {
    Dice dice(seed);
    const std::string text = patchwork(dice);
    const ByteSet& set = kRadixes[seed % kRadixes.size()].digits_and_line_ends;
    const size_t length = 1 + dice.below(RunFinder::kMaxRunLength);
    std::vector<size_t> counted;
    for (size_t at = 0, run = 0; at < text.size(); ++at) {
      run = set.contains(text[at]) ? run + 1 : 0;
      if (run >= length) counted.push_back(at + 1 - length);
    }
    const auto [fast, plain] = both_ways([&] {
      std::vector<size_t> places;
      RunFinder runs(set, text, length);
      for (size_t at = 0; (at = runs.next(at)) < text.size();) {
        for (const size_t end = runs.end_of_starts(at); at < end; ++at) places.push_back(at);
      }
      return places;
    });
    CAPTURE(seed);
    CHECK(fast == counted);
    CHECK(plain == counted);
  }
}

TEST_CASE("no run of any radix lies outside the long words, wherever a text is cut") {
  for (unsigned seed = 0; seed < 600; ++seed) {
    Dice dice(seed);
    const std::string text = patchwork(dice);
    const Radix& radix = kRadixes[seed % kRadixes.size()];
    const size_t shortest = 8 + dice.below(13);
    const KnownSecret secret{"KEY", std::string(shortest, 'k'), {}};
    const Detectors detectors(std::array{&secret}, {}, Pattern::Case::matters);
    const Matcher matcher(detectors, {});
    RadixDecoder guided(radix, shortest);
    RadixDecoder thorough(radix, shortest);
    CAPTURE(seed);
    for (size_t fresh = 0; fresh < text.size();) {
      const Window window{std::string_view(text).substr(0, fresh + 1 + dice.below(200)), fresh};
      const auto decoded = [&](RadixDecoder& decoder, const Stretches& within) {
        std::string packed;
        std::string bytes;
        if (decoder.feed(window, within, packed)) decoder.align(packed, 0, bytes);
        return bytes;
      };
      CHECK(decoded(guided, matcher.words_in(window)) ==
            decoded(thorough, {{0, window.text.size()}}));
      fresh = window.text.size();
    }
  }
}

TEST_CASE("digits and escapes decode to the same bytes with vectors and without") {
  size_t decoded = 0;
  for (unsigned seed = 0; seed < 300; ++seed) {
    Dice dice(seed);
    const std::string text = patchwork(dice);
    const Window window{.text = text, .last = true};
    const auto [fast, plain] = both_ways([&] {
      std::vector<std::string> results;
      for (const Radix& radix : kRadixes) {
        RadixDecoder decoder(radix, 8);
        std::string packed;
        if (!decoder.feed(window, {{0, text.size()}}, packed)) continue;
        for (unsigned alignment = 0; alignment < radix.alignments(); ++alignment)
          decoder.align(packed, alignment, results.emplace_back());
      }
      for (const EscapeScheme& scheme : kEscapeSchemes) {
        Buffer room;
        size_t at = 0;
        size_t until = text.size();
        results.emplace_back(unescape(scheme, window, at, until, 100, room));
      }
      return results;
    });
    CAPTURE(seed);
    CHECK(fast == plain);
    decoded += fast.size() - kEscapeSchemes.size();
  }
  CHECK(decoded > 1000);
}

}  // namespace weir
