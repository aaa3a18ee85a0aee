#include "policy/path_set.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace weir {
namespace {

// The path if it is shallow enough and safe to write, and else a pattern for a folder above it.
std::string folded(std::string_view path, size_t depth) {
  if (std::ranges::any_of(read_path(path), is_evasive) || !path.starts_with('/')) return "/**";
  const auto deep = static_cast<size_t>(std::ranges::count(path, '/'));
  if (deep <= depth && PathPattern::for_just(path)) return std::string(path);
  std::string folder;
  for (const std::string_view segment : split(path.substr(1, path.rfind('/') - 1), '/')) {
    const std::string longer = folder + "/" + std::string(segment);
    if (deep == 1 || depth-- == 0 || segment.empty() || !PathPattern::for_just(longer + "/")) break;
    folder = longer;
  }
  return folder + "/**";
}

}  // namespace

void PathSet::add(std::string_view path) {
  paths_.insert(folded(path, SIZE_MAX));
  for (size_t depth = 8; paths_.size() > kMaxPaths; --depth) {
    std::set<std::string> fewer;
    for (const std::string& each : paths_) fewer.insert(folded(each, depth));
    paths_ = std::move(fewer);
  }
}

std::vector<PathPattern> PathSet::patterns() const {
  return paths_.contains("/**") ? std::vector<PathPattern>() : without_the_covered(paths_);
}

std::vector<PathPattern> without_the_covered(const std::set<std::string>& paths) {
  const std::vector<PathPattern> all(paths.begin(), paths.end());
  std::vector<PathPattern> needed;
  for (const PathPattern& path : all) {
    const auto is_wider = [&](const PathPattern& other) {
      return &other != &path && other.contains(path);
    };
    if (std::ranges::none_of(all, is_wider)) needed.push_back(path);
  }
  return needed;
}

}  // namespace weir
