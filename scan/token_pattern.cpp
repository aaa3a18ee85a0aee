#include "scan/token_pattern.hpp"

#include <algorithm>

#include "base/invariant.hpp"
#include "base/text.hpp"

namespace weir {
namespace {

using Run = TokenPattern::Run;
using Choices = TokenPattern::Choices;

// Each of the first, followed by each of the second.
Choices in_a_row(const Choices& first, const Choices& second) {
  Choices joined;
  for (const auto& head : first) {
    for (const auto& tail : second) {
      auto& runs = joined.emplace_back(head);
      runs.insert(runs.end(), tail.begin(), tail.end());
    }
  }
  return joined;
}

Choices repeated(const Choices& group, size_t least, size_t most) {
  Choices choices(1);
  for (size_t count = most; count > 0; --count) {
    choices = in_a_row(group, choices);
    if (count > least) choices.emplace_back();
  }
  return choices;
}

class ChoiceReader {
 public:
  ChoiceReader(std::string_view expression, Pattern::Case letter_case)
      : rest_(expression), folds_(letter_case == Pattern::Case::ignored) {}

  // Up to the end of the expression, or of its group.
  Choices read() {
    Choices choices(1);
    while (!rest_.empty() && !take(")")) {
      if (take("|")) {
        std::ranges::move(read(), std::back_inserter(choices));
        break;
      }
      choices = in_a_row(choices, read_item());
    }
    return choices;
  }

 private:
  bool take(std::string_view token) {
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  char take_byte() {
    const char c = rest_.front();
    rest_.remove_prefix(1);
    return c;
  }

  Choices read_item() {
    Run run{{}};
    if (take("(?:")) {
      const Choices group = read();
      read_count(run);
      return repeated(group, run.least, run.most);
    }
    if (take("[")) {
      while (!take("]")) read_members(run.bytes, true);
    } else {
      read_members(run.bytes, false);
    }
    read_count(run);
    return {{run}};
  }

  void read_count(Run& run) {
    if (take("?")) run.least = 0;
    if (!take("{")) return;
    std::string_view counts = take_until(rest_, '}');
    invariant(!counts.ends_with(','), "a count in a token's format has an upper bound");
    run.least = parse_decimal(take_until(counts, ',')).value_or(0);
    run.most = parse_decimal(counts).value_or(run.least);
  }

  void read_members(ByteSet& set, bool is_in_class) {
    const auto add = [&](std::string_view members) {
      for (const char c : members) set.add(c);
      for (const char c : folds_ ? to_lower(members) + to_upper(members) : "") set.add(c);
    };
    if (take("\\w")) {
      for (const std::string_view some : {kUpperLetters, kLowerLetters, kDecimalDigits}) add(some);
      add("_");
    } else if (take("\\s")) {
      add(" \t\n\f\r");
    } else if (take("\\t")) {
      add("\t");
    } else {
      const bool is_escaped = take("\\");
      char first = take_byte();
      const bool is_operator = std::string_view("+*.(^$").find(first) != std::string_view::npos;
      invariant(is_escaped ? !is_letter(first) : is_in_class || !is_operator,
                "a token's format uses only the syntax that is read here");
      const char last = is_in_class && !rest_.starts_with("-]") && take("-") ? take_byte() : first;
      for (; first <= last; ++first) add({&first, 1});
    }
  }

  std::string_view rest_;
  bool folds_;
};

// Whether a run could leave some of its bytes to the next.
bool is_ambiguous(const std::vector<Run>& runs) {
  return std::ranges::adjacent_find(runs, [](const Run& run, const Run& next) {
           return run.least < run.most && (next.least == 0 || run.bytes.meets(next.bytes));
         }) != runs.end();
}

std::optional<size_t> match_runs(const std::vector<Run>& runs, std::string_view text, size_t most) {
  size_t at = 0;
  for (const Run& run : runs) {
    // Most tries end at a first byte, and most runs are no longer.
    size_t length = at < most && run.bytes.contains(text[at]) ? 1 : 0;
    if (length == 1 && run.most > 1)
      length = run.bytes.span(text.substr(at), std::min(run.most, most - at));
    if (length < run.least) return std::nullopt;
    at += length;
  }
  return at;
}

}  // namespace

TokenPattern::TokenPattern(std::string_view expression, Pattern::Case letter_case) {
  // A negated class holds more than ASCII.
  if (expression.find("[^") == std::string_view::npos)
    choices_ = ChoiceReader(expression, letter_case).read();
  if (choices_.empty() || std::ranges::any_of(choices_, is_ambiguous))
    general_.emplace(expression, letter_case);
}

std::optional<size_t> TokenPattern::match(std::string_view text, size_t most) const {
  most = std::min(most, text.size());
  if (general_) {
    const auto found = general_->match_at(text.substr(0, most), 0);
    return found ? std::optional(found->size()) : std::nullopt;
  }
  for (const auto& runs : choices_) {
    if (const auto length = match_runs(runs, text, most)) return length;
  }
  return std::nullopt;
}

}  // namespace weir
