#pragma once

#include <algorithm>
#include <mutex>
#include <string>
#include <vector>

#include "base/host.hpp"

namespace weir {

// What origins have given one sandbox's connections to resume TLS with. Safe on any thread.
class TlsTickets {
 public:
  static constexpr size_t kMaxTickets = 32;

  struct Key {
    IpAddress client;
    Destination origin;
    bool operator==(const Key&) const = default;
  };

  void add(const Key& key, std::string ticket) {
    const std::lock_guard lock(mutex_);
    if (newest_first_.size() == kMaxTickets) newest_first_.pop_back();
    newest_first_.emplace(newest_first_.begin(), key, std::move(ticket));
  }
  // Empty if there is none.
  std::string take(const Key& key) {
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find(newest_first_, key, &Entry::first);
    if (found == newest_first_.end()) return {};
    std::string ticket = std::move(found->second);
    newest_first_.erase(found);
    return ticket;
  }

 private:
  using Entry = std::pair<Key, std::string>;

  std::mutex mutex_;
  std::vector<Entry> newest_first_;
};

}  // namespace weir
