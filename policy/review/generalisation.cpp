#include "policy/review/generalisation.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace weir {
namespace {

// A count, a commit or a UUID, with or without an extension.
std::string starred_if_numbered(std::string_view segment) {
  const std::string_view stem = segment.substr(0, segment.find('.'));
  const std::string_view extension = segment.substr(stem.size());
  constexpr size_t kShortestHash = 7;
  const bool is_count = !stem.empty() && std::ranges::all_of(stem, is_digit);
  const bool is_hash =
      stem.size() >= kShortestHash && std::ranges::any_of(stem, is_digit) &&
      std::ranges::all_of(stem, [](char c) { return hex_value(c) >= 0 || c == '-'; });
  // 3.12 is a version.
  const bool is_version = extension.size() > 1 && is_digit(extension[1]);
  return (is_count || is_hash) && !is_version ? "*" + std::string(extension) : std::string(segment);
}

}  // namespace

void GeneralPaths::add(std::string_view path) {
  exact_.add(path);
  PathSet alone;
  alone.add(path);
  const std::vector<PathPattern> safe = alone.patterns();
  has_too_many_ = has_too_many_ || safe.empty() || pages_.size() + others_.size() > kMaxShapes;
  if (has_too_many_) return;
  if (safe.front().text() != path) {
    others_.insert(safe.front().text());
    return;
  }
  const std::vector<std::string_view> segments = split(path.substr(1), '/');
  std::string shape;
  for (size_t i = 0; i < segments.size(); ++i)
    shape += "/" + (i < fixed_ ? std::string(segments[i]) : starred_if_numbered(segments[i]));
  if (shape.empty() || (path.ends_with('/') && !shape.ends_with('/'))) shape += '/';
  if (!siblings_ || shape.ends_with('/') || segments.size() <= fixed_) {
    others_.insert(shape);
    return;
  }
  const size_t page = shape.rfind('/') + 1;
  std::string& known = pages_.try_emplace(shape.substr(0, page), shape.substr(page)).first->second;
  if (known != shape.substr(page)) known = "*";
}

std::vector<PathPattern> GeneralPaths::patterns() const {
  std::set<std::string> all = others_;
  for (const auto& [folder, page] : pages_) all.insert(folder + page);
  const std::vector<PathPattern> needed = without_the_covered(all);
  return has_too_many_ || needed.size() > PathSet::kMaxPaths ? exact_.patterns() : needed;
}

}  // namespace weir
