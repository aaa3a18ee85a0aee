#pragma once

#include <cstdint>
#include <map>

namespace weir {

// Traffic over time, in bars that widen as the span grows.
class Timeline {
 public:
  static constexpr int64_t kMaxBars = 96;

  struct Bar {
    uint64_t allowed = 0;
    uint64_t refused = 0;
    uint64_t alerts = 0;
    uint64_t bytes_out = 0;
  };

  // Times are in milliseconds.
  Bar& bar_at(int64_t time);
  // By their start. Those with nothing in them are left out.
  const std::map<int64_t, Bar>& bars() const { return bars_; }
  int64_t bar_width() const;

 private:
  std::map<int64_t, Bar> bars_;
  std::size_t scale_ = 0;
};

}  // namespace weir
