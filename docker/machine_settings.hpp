#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "policy/policy.hpp"

namespace weir {

// What /etc/weir lays down for every gateway that is started on this machine.
struct MachineSettings {
  std::string ceiling;  // an encoded PolicySource; empty for none
  std::filesystem::path log_folder;

  // Throws InputError for a file that is there and cannot be used.
  static MachineSettings read();

  // Null for none.
  std::shared_ptr<const Policy> ceiling_policy() const;
  // Empty if nothing is laid down.
  std::string digest() const;
  // The second log of the gateway that writes this one, in a folder that is made for the calling
  // user. Empty if none is asked for. Throws InputError.
  std::filesystem::path second_log_for(const std::filesystem::path& state,
                                       const std::string& log) const;
};

}  // namespace weir
