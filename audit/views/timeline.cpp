#include "audit/views/timeline.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace weir {
namespace {

// In seconds. Each is a multiple of the one before, so that bars can be joined.
constexpr auto kWidths =
    std::to_array<int64_t>({1, 5, 15, 30, 60, 300, 900, 1800, 3600, 10800, 21600, 43200, 86400});

}  // namespace

int64_t Timeline::bar_width() const {
  const size_t doublings = scale_ - std::min(scale_, kWidths.size() - 1);
  return (1000 * kWidths[scale_ - doublings]) << doublings;
}

Timeline::Bar& Timeline::bar_at(int64_t time) {
  const auto spans_too_many = [&] {
    return !bars_.empty() &&
           (std::max(time, bars_.rbegin()->first) - std::min(time, bars_.begin()->first)) /
                   bar_width() >=
               kMaxBars;
  };
  while (spans_too_many()) {
    ++scale_;
    for (const auto& [start, bar] : std::exchange(bars_, {})) {
      Bar& wider = bars_[start - (start % bar_width())];
      wider = {wider.allowed + bar.allowed, wider.refused + bar.refused, wider.alerts + bar.alerts,
               wider.bytes_out + bar.bytes_out};
    }
  }
  return bars_[time - (time % bar_width())];
}

}  // namespace weir
