#pragma once

#include <string>

#include "docker/installation.hpp"

namespace weir {

// A process of its own that removes containers if this one dies without doing so, unless they are
// in quarantine. Make it while there is one thread, and before any connection that must close with
// this process.
class Watchdog {
 public:
  explicit Watchdog(const Installation& installation);

  void watch(const std::string& container, bool only_stops = false) const;

 private:
  Fd pipe_;
};

}  // namespace weir
