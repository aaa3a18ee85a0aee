#include "scan/pattern_shape.hpp"

#include <algorithm>
#include <vector>

#include "base/text.hpp"

namespace weir {
namespace {

constexpr size_t kFarEnough = 100'000;

// Reads an expression that RE2 has accepted, a token at a time.
class ShapeReader {
 public:
  explicit ShapeReader(const Pattern& pattern) : rest_(pattern.expression()) {
    if (pattern.letter_case() == Pattern::Case::ignored) flags_ = "(?i)";
  }

  std::optional<PatternShape> read() {
    while (!rest_.empty()) {
      if (!read_operator() && !read_atom()) return std::nullopt;
    }
    return PatternShape{bytes_, groups_.front().shortest()};
  }

 private:
  struct Group {
    size_t earlier_choices = kFarEnough;
    size_t before_last = 0;
    size_t last = 0;  // of what a repetition would repeat

    size_t shortest() const { return std::min(earlier_choices, before_last + last); }
    void append(size_t length) { before_last += std::exchange(last, length); }
  };

  std::string_view take(const Pattern& token) {
    const std::string_view found = token.match_at(rest_, 0).value_or("");
    rest_.remove_prefix(found.size());
    return found;
  }

  bool read_operator() {
    static const Pattern kRepetition(
        R"((?:[*+?]|\{(?:0|[1-9][0-9]{0,3})(?:,(?:0|[1-9][0-9]{0,3})?)?\})\??)");
    static const Pattern kOpening(R"(\((?:\?P?<\w+>|\?[imsU-]*[:)])?)");
    static const Pattern kOther(R"([|)^$]|\\[bBAz])");
    Group& group = groups_.back();
    if (const std::string_view times = take(kRepetition); !times.empty()) {
      const std::string_view least = times.substr(1, times.find_first_of(",}") - 1);
      const size_t count = times[0] == '{' ? parse_decimal(least).value_or(0) : 0;
      if (times[0] != '+') group.last = std::min(group.last * count, kFarEnough);
    } else if (const std::string_view opening = take(kOpening); !opening.empty()) {
      // Whatever flags follow, no atom matches more than it does with these and without them.
      if (opening.size() > 1 && !opening.ends_with('>') && opening != "(?:") flags_ = "(?is)";
      if (!opening.ends_with(')')) groups_.emplace_back();
    } else if (const std::string_view other = take(kOther); other == "|") {
      group = {group.shortest()};
    } else if (other == ")") {
      const size_t length = group.shortest();
      groups_.pop_back();
      groups_.back().append(length);
    } else if (!other.empty()) {
      group.append(0);
    } else {
      return false;
    }
    return true;
  }

  bool read_atom() {
    static const Pattern kAtom(
        R"(\[\^?\]?(?:\[:\^?[a-z]+:\]|\\[^QEpP]|[^\]\[\\])*\]|\\x[0-9A-Fa-f]{2}|\\[dDsSwWfnrtv[:punct:] ]|[^\\\[{])");
    const std::string atom(take(kAtom));
    if (atom.empty()) return false;
    groups_.back().append(1);
    if (is_letter(atom[0]) || is_digit(atom[0]) || atom == "_" || atom == "-") {
      const std::string forms = flags_.empty() ? atom : to_lower(atom) + to_upper(atom);
      for (const char c : forms) bytes_.set(static_cast<uint8_t>(c));
      return true;
    }
    add_bytes_of(Pattern(atom));
    if (!flags_.empty()) add_bytes_of(Pattern(flags_ + atom));
    return true;
  }

  void add_bytes_of(const Pattern& atom) {
    for (size_t byte = 0; byte < bytes_.size(); ++byte)
      bytes_[byte] = bytes_[byte] || atom.matches_whole(std::string(1, static_cast<char>(byte)));
  }

  std::string_view rest_;
  std::string flags_;
  std::bitset<256> bytes_;
  std::vector<Group> groups_{1};
};

}  // namespace

PatternShape PatternShape::of(const Pattern& pattern) {
  const PatternShape unknown{std::bitset<256>().set()};
  try {
    return ShapeReader(pattern).read().value_or(unknown);
  } catch (const InputError&) {
    return unknown;
  }
}

std::optional<ByteSet> PatternShape::ascii() const {
  if ((bytes >> 128).any()) return std::nullopt;
  ByteSet set{};
  for (size_t byte = 0; byte < 128; ++byte) {
    if (bytes[byte]) set.add(static_cast<char>(byte));
  }
  return set;
}

}  // namespace weir
