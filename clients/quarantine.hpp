#pragma once

#include <atomic>
#include <mutex>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/address.hpp"

namespace weir {

// The addresses of a sandbox that are cut off. Under `serve` it has many. Safe on any thread.
class Quarantine {
 public:
  struct Order {
    IpAddress address;
    std::string cause;
  };

  bool holds(const IpAddress& address) const {
    if (!is_in_use_) return false;
    const std::lock_guard lock(mutex_);
    return held_.contains(address);
  }
  // False if it was in quarantine already.
  bool impose(const IpAddress& address, const std::string& cause) {
    const std::lock_guard lock(mutex_);
    is_in_use_ = true;
    const bool is_new = held_.insert(address).second;
    if (is_new) new_.push_back({address, cause});
    return is_new;
  }
  void lift() {
    const std::lock_guard lock(mutex_);
    held_.clear();
    new_.clear();
    is_in_use_ = false;
  }
  // Those whose connections have yet to be ended.
  std::vector<Order> take_new() {
    const std::lock_guard lock(mutex_);
    return std::exchange(new_, {});
  }

 private:
  std::atomic<bool> is_in_use_ = false;
  mutable std::mutex mutex_;
  std::set<IpAddress> held_;
  std::vector<Order> new_;
};

}  // namespace weir
