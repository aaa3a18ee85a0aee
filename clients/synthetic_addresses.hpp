#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "base/host.hpp"
#include "base/text.hpp"

namespace weir {

// One sandbox's made-up addresses, by which the gateway knows the name behind a connection. An
// address is never given to a second name. Safe on any thread.
class SyntheticAddresses {
 public:
  static constexpr size_t kMaxStrangers = 1024;

  // Told of each new name before its address is handed out; false withholds the address.
  using Journal = std::function<bool(const Host&)>;

  // `earlier` is what a journal was told before a restart, in order.
  explicit SyntheticAddresses(const Network& range, const std::vector<Host>& earlier = {},
                              Journal journal = {});

  // Nothing once the range is used up.
  std::optional<IpAddress> assign(const Host& name);
  // For a name that no rule allows yet. Such names must not use up the range.
  bool has_room_for_stranger(const Host& name);
  std::optional<Host> name_at(const IpAddress& address) const;

 private:
  Network range_;
  Journal journal_;
  mutable std::mutex mutex_;
  std::vector<Host> names_;
  StringMap<size_t> index_of_;
  size_t strangers_ = 0;
};

}  // namespace weir
