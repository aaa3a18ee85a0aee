#pragma once

#include <map>
#include <string>
#include <vector>

#include "policy/path_set.hpp"

namespace weir {

// Paths that one run asked for, widened to those that the next run of the same task is likely to.
class GeneralPaths {
 public:
  // The first `fixed` segments pick an account, so they never become a star. With `siblings`, two
  // pages of one folder stand for all of its pages.
  GeneralPaths(size_t fixed, bool siblings) : fixed_(fixed), siblings_(siblings) {}

  void add(std::string_view path);
  // None, if it has come to every path.
  std::vector<PathPattern> patterns() const;

 private:
  static constexpr size_t kMaxShapes = 64;

  size_t fixed_;
  bool siblings_;
  std::map<std::string, std::string> pages_;  // by folder: its one page, or a star
  std::set<std::string> others_;
  PathSet exact_;  // for when there are too many shapes
  bool has_too_many_ = false;
};

}  // namespace weir
