#include "scan/pattern_set.hpp"

#include <set>

#include "tests/unit/scan/samples.hpp"
#include "tests/unit/support.hpp"

namespace weir {
namespace {

using samples::Dice;
using Places = std::set<std::array<size_t, 3>>;

std::string_view one_of(Dice& dice, std::initializer_list<std::string_view> choices) {
  return choices.begin()[dice.below(choices.size())];
}

std::string some_expression(Dice& dice, int depth = 0) {
  std::string out(one_of(dice, {"", "", "", "", "", "", "(?i)", "(?s)", "(?m)", "(?U)"}));
  for (size_t count = 1 + dice.below(4); count > 0; --count) {
    if (depth < 2 && dice.below(6) == 0) {
      out += one_of(dice, {"(", "(?:", "(?i:", "(?-i:"});
      out += some_expression(dice, depth + 1) + "|";
      out += some_expression(dice, depth + 1) + ")";
    } else {
      out += one_of(dice, {"a",       "B",     "-",         "1",           "abab", "AB1-", "b1b1b",
                           "[ab]",    "[^a]",  "[]a]",      "[[:upper:]]", "\\d",  "\\w",  "\\W",
                           "\\s",     ".",     "\\.",       "\\b",         "^",    "$",    "\\xe9",
                           "\\x{41}", "\\141", "\\Qa.b\\E", "\\pL",        "{",    "\\n",  "\\C"});
    }
    out += one_of(dice, {"", "", "", "", "?", "*", "+", "+?", "{2}", "{0,3}", "{3,}", "{,2}"});
  }
  return out;
}

Places matches_one_by_one(const std::vector<Pattern>& patterns, std::string_view text,
                          size_t from) {
  Places places;
  for (size_t number = 0; number < patterns.size(); ++number) {
    for (size_t at = from; at < text.size();) {
      const auto found = patterns[number].search(text, at);
      if (!found) break;
      const auto begin = static_cast<size_t>(found->data() - text.data());
      at = begin + std::max<size_t>(found->size(), 1);
      if (!found->empty()) places.insert({number, begin, at});
    }
  }
  return places;
}

}  // namespace

TEST_CASE("patterns searched together match exactly what each would alone") {
  size_t matches = 0;
  for (unsigned seed = 0; seed < 600; ++seed) {
    Dice dice(seed);
    std::vector<Pattern> patterns;
    std::string listed;
    for (size_t count = 1 + dice.below(5); count > 0; --count) {
      patterns.emplace_back(some_expression(dice),
                            dice.below(5) == 0 ? Pattern::Case::ignored : Pattern::Case::matters);
      listed += patterns.back().expression() + "\n";
    }
    std::string text;
    for (size_t count = dice.below(80); count > 0; --count) {
      text += one_of(dice, {"a", "b", "A", "B", "1", "-", ".", " ", "\n", "]", "{", "{,2}", "\xe9",
                            "\xc9", "abab", "ABAB", "AB1-", "b1b1b", "a.b"});
      if (dice.below(20) == 0) text.append(100, '\x01');
    }
    const size_t from = dice.below(5);
    Places together;
    PatternSet(patterns).search(text, from, [&](size_t number, size_t begin, size_t end) {
      together.insert({number, begin, end});
    });
    CAPTURE(listed);
    CAPTURE(text);
    CHECK(together == matches_one_by_one(patterns, text, from));
    matches += together.size();
  }
  CHECK(matches > 2000);
}

TEST_CASE("a pattern's shape has its bytes and its least length, or claims nothing") {
  const auto shape = [](const char* expression) {
    const PatternShape found = PatternShape::of(Pattern(expression));
    return std::pair(found.bytes.count(), found.shortest);
  };
  using Shape = std::pair<size_t, size_t>;
  CHECK(shape(R"(\b\d{3}-\d{2}-\d{4}\b)") == Shape(11, 11));
  CHECK(shape("(?i)(ab|c)x?") == Shape(8, 1));
  CHECK(shape(R"(\Qab\E)") == Shape(256, 0));
}

}  // namespace weir
