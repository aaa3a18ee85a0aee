#include "clients/synthetic_addresses.hpp"

namespace weir {

SyntheticAddresses::SyntheticAddresses(const Network& range, const std::vector<Host>& earlier,
                                       Journal journal)
    : range_(range), journal_(std::move(journal)), names_(earlier) {
  for (size_t i = 0; i < names_.size(); ++i) index_of_.emplace(names_[i].text(), i);
}

std::optional<IpAddress> SyntheticAddresses::assign(const Host& name) {
  const std::lock_guard lock(mutex_);
  auto known = index_of_.find(name.text());
  if (known == index_of_.end()) {
    // The first and the last address of the range stay unused.
    if (names_.size() + 2 >= range_.v4_size() || (journal_ && !journal_(name))) return std::nullopt;
    known = index_of_.emplace(name.text(), names_.size()).first;
    names_.push_back(name);
  }
  return range_.v4_at(known->second + 1);
}

bool SyntheticAddresses::has_room_for_stranger(const Host& name) {
  const std::lock_guard lock(mutex_);
  return index_of_.contains(name.text()) || ++strangers_ <= kMaxStrangers;
}

std::optional<Host> SyntheticAddresses::name_at(const IpAddress& address) const {
  if (!range_.contains(address)) return std::nullopt;
  const size_t offset = address.v4() - range_.base().v4();
  const std::lock_guard lock(mutex_);
  if (offset == 0 || offset > names_.size()) return std::nullopt;
  return names_[offset - 1];
}

}  // namespace weir
