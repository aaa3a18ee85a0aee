#include "scan/token_pattern.hpp"

#include <doctest/doctest.h>
#include <re2/re2.h>

#include "scan/lanes.hpp"
#include "scan/matcher.hpp"
#include "tests/unit/scan/samples.hpp"

namespace weir {
namespace {

using samples::Dice;

// Texts that match: the samples of that prefix, and the first and last that RE2 can think of.
std::vector<std::string> matches_of(const TokenFormat& format, const Pattern& pattern, Dice& dice) {
  std::vector<std::string> texts(2);
  pattern.compiled().PossibleMatchRange(texts.data(), &texts[1], kMaxTokenLength);
  for (const samples::Token& token : samples::tokens(dice)) {
    if (const size_t at = token.value.find(format.prefix); at != std::string::npos)
      texts.push_back(token.value.substr(at + format.prefix.size()));
  }
  for (const std::string kind : {"", "svcacct-", "admin-"})
    texts.push_back(kind + dice.text(58) + "T3BlbkFJ" + dice.text(58));
  std::erase_if(texts, [&](const std::string& text) { return !pattern.match_at(text, 0); });
  return texts;
}

std::string changed(std::string text, Dice& dice) {
  const size_t at = dice.below(text.size());
  switch (dice.below(4)) {
    case 0: return text.erase(at, 1 + dice.below(2));
    case 1: return text.insert(at, text.substr(at, 1 + dice.below(dice.below(2) == 0 ? 2 : 90)));
    case 2: return text + dice.text(dice.below(40));
    default: return text.replace(at, 1, 1, static_cast<char>(dice.below(130)));
  }
}

// Wanders from match to match, by way of their near misses.
void check_around(std::string match, const TokenPattern& ours, const Pattern& theirs, Dice& dice) {
  for (int step = 0; step < 300; ++step) {
    const std::string text = step == 0 ? match : changed(match, dice);
    const size_t most = step % 8 == 7 ? dice.below(text.size()) : kMaxTokenLength;
    const auto expected = theirs.match_at(std::string_view(text).substr(0, most), 0);
    uses_vectors = step % 4 != 3 && has_vector_unit();
    const auto found = ours.match(text, most);
    uses_vectors = has_vector_unit();
    CAPTURE(text);
    REQUIRE(found == (expected ? std::optional(expected->size()) : std::nullopt));
    if (expected) match = text.substr(0, expected->size() + 40);
  }
}

}  // namespace

TEST_CASE("each format matches what RE2 makes of it, with vectors and without") {
  Dice dice(1);
  for (const TokenFormat& format : token_formats()) {
    for (const auto letter_case : {Pattern::Case::matters, Pattern::Case::ignored}) {
      CAPTURE(format.rest);
      const Pattern theirs(format.rest, letter_case);
      const TokenPattern ours(format.rest, letter_case);
      const auto matches = matches_of(format, theirs, dice);
      REQUIRE(!matches.empty());
      for (const std::string& match : matches) check_around(match, ours, theirs, dice);
    }
  }
}

TEST_CASE("each format is found where a search starts right at its prefix") {
  Dice dice(2);
  const Detectors detectors({}, {}, Pattern::Case::matters);
  for (const TokenFormat& format : token_formats()) {
    for (const std::string& rest : matches_of(format, Pattern(format.rest), dice)) {
      const std::string text = " " + dice.text(format.lead).append(format.prefix) + rest + " ";
      const size_t from = 1 + format.lead;
      std::vector<Detectors::Hit> hits;
      detectors.search(text, from, detectors.words_in(text, from), hits);
      CAPTURE(text);
      CHECK(std::ranges::any_of(hits, [&](const Detectors::Hit& hit) {
        return hit.begin == 1 && hit.detector->name == format.detector;
      }));
    }
  }
}

TEST_CASE("a run gives back what the next one needs") {
  CHECK(TokenPattern("[a-z]{1,9}z", Pattern::Case::matters).match("abzzc", 9) == 4);
  CHECK(TokenPattern("a{1,3}b?a", Pattern::Case::matters).match("aa", 9) == 2);
}

TEST_CASE("only a sign that lies wholly within a token makes it an example") {
  const TokenFormat& format = token_formats().front();
  for (size_t padding = 0; padding < 20; ++padding) {
    const std::string text = std::string(padding, '-') + "0ExAmPlE0xxxxxxx0xxxxxxxxx";
    Harmless harmless(text);
    const auto is_example = [&](size_t begin, size_t end) {
      return harmless.includes(format, {padding + begin, padding + end});
    };
    CHECK(is_example(1, 8));
    CHECK(!is_example(0, 7));
    CHECK(!is_example(2, 24));
    CHECK(is_example(2, 25));
    CHECK(is_example(18, 26));
    CHECK(!is_example(19, 26));
  }
}

}  // namespace weir
