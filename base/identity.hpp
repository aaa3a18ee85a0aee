#pragma once

#include <pwd.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <string>

#include "base/environment.hpp"

namespace weir {

inline std::string user_name(uid_t user) {
  const passwd* entry = ::getpwuid(user);
  return entry != nullptr ? entry->pw_name : std::to_string(user);
}

// For the log: also who is behind a sudo.
inline std::string calling_user() {
  const std::string name = user_name(::getuid());
  const auto behind_sudo = environment("SUDO_USER");
  return ::getuid() == 0 && behind_sudo ? *behind_sudo + " as " + name : name;
}

inline std::string machine_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  ::gethostname(name.data(), HOST_NAME_MAX);
  return name.data();
}

}  // namespace weir
