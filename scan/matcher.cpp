#include "scan/matcher.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace weir {
namespace {

// More bytes in a row than junk is likely to give.
constexpr size_t kMaxJunkLength = 5;

// Whether what follows a match is enough to know where it ends, and in what it stands.
bool is_decided(const Detector& detector, std::string_view after) {
  if (detector.secret != nullptr || after.size() >= Matcher::kContext) return true;
  return std::ranges::any_of(after, [](char c) { return !is_ascii(c); });
}

}  // namespace

bool Matcher::holds(const Detectors::Hit& hit, std::string_view text, Harmless& harmless) const {
  const TokenFormat* format = hit.detector->format;
  if (format == nullptr) return true;
  const std::string_view before = text.substr(0, hit.begin);
  const std::string_view token = text.substr(hit.begin, hit.end - hit.begin);
  const std::string_view after = text.substr(hit.end);

  const size_t edge = manner_.junk_at_edges ? kMaxJunkLength + 1 : 1;
  const auto runs_on = [&](const ByteSet* set, std::string_view neighbours) {
    return set != nullptr && neighbours.size() == edge &&
           std::ranges::all_of(neighbours, [&](char c) {
             return set->contains(c) || (detectors_.ignores_case() && set->contains(to_upper(c)));
           });
  };
  if (runs_on(format->not_before, after.substr(0, edge)) ||
      runs_on(format->not_after, before.substr(before.size() - std::min(edge, before.size())))) {
    return false;
  }
  if (format->checksum_holds != nullptr && !detectors_.ignores_case()) {
    return format->checksum_holds(token);
  }
  return !harmless.includes(*format, {hit.begin, hit.end});
}

size_t Matcher::start_of_search(const Window& window) const {
  return window.fresh - std::min(window.fresh, detectors_.longest() + kContext);
}

Stretches Matcher::words_in(const Window& window) const {
  return detectors_.words_in(window.text, start_of_search(window));
}

void Matcher::feed(const Window& window, const Stretches& words, std::string_view encoding,
                   uint64_t clock, const OnMatch& report) {
  const std::string_view text = window.text;
  size_t from = start_of_search(window);
  if (manner_.starts_cut && window.offset < kContext) from = std::max(from, kContext);
  std::vector<Detectors::Hit> hits;
  detectors_.search(text, from, words, hits);

  const std::vector<Undecided> earlier = std::exchange(undecided_, {});
  // An admin's pattern may have matched more than is looked at again.
  for (const Undecided& match : earlier) {
    if (match.begin < window.offset + from) report({*match.detector, match.value, encoding});
  }
  Harmless harmless(text);
  for (const Detectors::Hit& hit : hits) {
    const Detector& detector = *hit.detector;
    const bool seen_before = hit.end <= window.fresh &&
                             is_decided(detector, text.substr(hit.end, window.fresh - hit.end));
    if (seen_before || !holds(hit, text, harmless)) continue;
    const std::string_view value = text.substr(hit.begin, hit.end - hit.begin);
    if (window.last || is_decided(detector, text.substr(hit.end))) {
      report({detector, value, encoding});
      continue;
    }
    const uint64_t begin = window.offset + hit.begin;
    const auto same = std::ranges::find(earlier, begin, &Undecided::begin);
    undecided_.push_back(
        {&detector, std::string(value), begin, same == earlier.end() ? clock : same->since});
  }
}

std::optional<uint64_t> Matcher::undecided_since() const {
  if (undecided_.empty()) return std::nullopt;
  return std::ranges::min_element(undecided_, {}, &Undecided::since)->since;
}

void Matcher::settle(std::string_view encoding, const OnMatch& report) {
  for (const Undecided& match : std::exchange(undecided_, {})) {
    report({*match.detector, match.value, encoding});
  }
}

}  // namespace weir
