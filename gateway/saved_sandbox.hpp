#pragma once

#include <filesystem>
#include <optional>

#include "clients/control.hpp"

namespace weir {

// The files by which a sandbox outlasts a restart of its gateway. Whatever reads one throws
// std::runtime_error if it is damaged, and names it.
class SavedSandbox {
 public:
  SavedSandbox(std::filesystem::path folder, std::string id)
      : folder_(std::move(folder)), id_(std::move(id)) {}

  std::optional<PolicySource> changed_rules() const;
  void save_rules(const PolicySource& source) const;
  bool is_quarantined() const { return std::filesystem::exists(path("quarantined")); }
  void save_quarantine(bool holds) const;
  // In this order. From then on, each keeps its journal.
  void resume_accounts(Accounts& accounts, const IpAddress& address) const;
  std::unique_ptr<SyntheticAddresses> resume_addresses(const Network& range) const;
  // With its relays' sockets.
  void remove() const;

 private:
  std::filesystem::path path(std::string_view what) const {
    return folder_ / (std::string(what) + "-" + id_);
  }

  std::filesystem::path folder_;
  std::string id_;
};

}  // namespace weir
