#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "scan/literal_index.hpp"
#include "scan/pattern_shape.hpp"

namespace re2 {
class FilteredRE2;
}

namespace weir {

// An admin's patterns, searched together. One pass finds the literals without which most cannot
// match. What is left runs only over long enough runs of its own bytes. Safe on any thread.
class PatternSet {
 public:
  using Report = std::function<void(size_t pattern, size_t begin, size_t end)>;

  explicit PatternSet(std::vector<Pattern> patterns);
  PatternSet(const PatternSet&) = delete;
  PatternSet& operator=(const PatternSet&) = delete;
  ~PatternSet();

  // Gives each pattern's matches from `from` on, as a search with that pattern alone would.
  void search(std::string_view text, size_t from, const Report& report) const;
  const std::vector<PatternShape>& shapes() const { return shapes_; }

 private:
  // Patterns of the same bytes share one search for runs.
  struct Family {
    std::optional<ByteSet> bytes;
    size_t shortest;

    Stretches stretches_in(std::string_view text, size_t from) const;
  };

  std::vector<int> candidates_in(std::string_view text, size_t from) const;

  std::vector<Pattern> patterns_;
  std::vector<PatternShape> shapes_;
  std::vector<Family> families_;
  std::vector<size_t> family_of_;
  std::unique_ptr<re2::FilteredRE2> filter_;
  std::vector<std::string> literals_;  // in lower case
  LiteralIndex index_;
  std::vector<int> unfiltered_;
};

}  // namespace weir
