#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <deque>
#include <mutex>
#include <string_view>
#include <unordered_map>

namespace weir {

// The digests that registries have shown to one sandbox, in hexadecimal. They are not shared, since
// a sandbox can shape the index that it gets. Safe on any thread.
class KnownDigests {
 public:
  // `share`: the sandbox's memory in bytes, or 0 for any amount. It takes an eighth at most.
  void remember(std::string_view release, std::string_view digest, uint64_t share) {
    const uint64_t most =
        share == 0 ? kMaxDigests : std::min(kMaxDigests, share / 8 / kBytesOfEach);
    const std::lock_guard lock(mutex_);
    const auto [entry, is_new] = known_.insert_or_assign(hash(release), start_of(digest));
    if (is_new) order_.push_back(entry->first);
    for (; order_.size() > most; order_.pop_front()) known_.erase(order_.front());
  }
  bool contradicts(std::string_view release, std::string_view digest) const {
    const std::lock_guard lock(mutex_);
    const auto found = known_.find(hash(release));
    return found != known_.end() && found->second != start_of(digest);
  }

 private:
  static constexpr uint64_t kMaxDigests = 200'000;
  static constexpr uint64_t kBytesOfEach = 128;
  using Start = std::array<char, 64>;

  // Two releases with one hash only keep a file out of the cache.
  static size_t hash(std::string_view release) { return std::hash<std::string_view>()(release); }
  static Start start_of(std::string_view digest) {
    Start start{};
    digest.copy(start.data(), start.size());
    return start;
  }

  mutable std::mutex mutex_;
  std::unordered_map<size_t, Start> known_;
  std::deque<size_t> order_;
};

}  // namespace weir
