#include "scan/pattern_set.hpp"

#include <re2/filtered_re2.h>

#include "base/text.hpp"

namespace weir {

PatternSet::PatternSet(std::vector<Pattern> patterns) : patterns_(std::move(patterns)) {
  if (patterns_.empty()) return;
  filter_ = std::make_unique<re2::FilteredRE2>(LiteralIndex::kMinLength);
  for (const Pattern& pattern : patterns_) {
    const PatternShape& shape = shapes_.emplace_back(PatternShape::of(pattern));
    const std::optional<ByteSet> bytes = shape.ascii();
    auto family = std::ranges::find(families_, bytes, &Family::bytes);
    if (family == families_.end()) family = families_.insert(family, {bytes, shape.shortest});
    family->shortest = std::min(family->shortest, shape.shortest);
    family_of_.push_back(static_cast<size_t>(family - families_.begin()));
    int number = 0;
    filter_->Add(pattern.expression(), pattern.compiled().options(), &number);
  }
  filter_->Compile(&literals_);
  index_ = LiteralIndex({literals_.begin(), literals_.end()}, true);
  filter_->AllPotentials({}, &unfiltered_);
}

PatternSet::~PatternSet() = default;

std::vector<int> PatternSet::candidates_in(std::string_view text, size_t from) const {
  std::vector<int> found;
  std::vector<bool> is_found(literals_.size());
  // As the index folds them. That makes more alike than letters, which costs only a search.
  const auto folded = [](char c) { return c | 0x20; };
  index_.search(text, from, [&](size_t number, size_t at) {
    const std::string& literal = literals_[number];
    if (is_found[number] ||
        !std::ranges::equal(text.substr(at, literal.size()), literal, {}, folded, folded)) {
      return;
    }
    is_found[number] = true;
    found.push_back(static_cast<int>(number));
  });
  if (found.empty()) return unfiltered_;
  std::vector<int> candidates;
  filter_->AllPotentials(found, &candidates);
  return candidates;
}

Stretches PatternSet::Family::stretches_in(std::string_view text, size_t from) const {
  return bytes ? stretches_of(*bytes, shortest, text, from) : Stretches{{from, text.size()}};
}

void PatternSet::search(std::string_view text, size_t from, const Report& report) const {
  if (patterns_.empty() || from >= text.size()) return;
  std::vector<std::optional<Stretches>> by_family(families_.size());
  for (const int candidate : candidates_in(text, from)) {
    const auto number = static_cast<size_t>(candidate);
    std::optional<Stretches>& stretches = by_family[family_of_[number]];
    if (!stretches) stretches = families_[family_of_[number]].stretches_in(text, from);
    for (auto [at, until] : *stretches) {
      while (at < until) {
        const auto found = patterns_[number].search(text, at, until);
        if (!found) break;
        const auto begin = static_cast<size_t>(found->data() - text.data());
        at = begin + std::max<size_t>(found->size(), 1);
        if (!found->empty()) report(number, begin, at);
      }
    }
  }
}

}  // namespace weir
