#pragma once

#include <set>
#include <string>
#include <vector>

#include "policy/path.hpp"

namespace weir {

// As patterns, but for those that another of them covers.
std::vector<PathPattern> without_the_covered(const std::set<std::string>& paths);

// Paths that a sandbox asked for, as few patterns that are safe to write in a rule.
class PathSet {
 public:
  // With more than this, paths are folded into their common folders.
  static constexpr size_t kMaxPaths = 8;

  void add(std::string_view path);
  // None, if it has come to every path.
  std::vector<PathPattern> patterns() const;

 private:
  std::set<std::string> paths_;
};

}  // namespace weir
