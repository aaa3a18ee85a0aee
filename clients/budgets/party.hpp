#pragma once

#include <string>
#include <string_view>

#include "base/address.hpp"

namespace weir {

// Whose budgets pay: a client that has a name, or else an address.
struct Party {
  static constexpr std::string_view kPodPrefix = "pod/";

  IpAddress address;
  std::string_view name{};

  std::string text() const { return name.empty() ? address.text() : std::string(name); }
  // Pods come and go without number.
  static bool is_a_pod(std::string_view text) { return text.starts_with(kPodPrefix); }
};

// What is asked of a budget.
enum class Terms : uint8_t { all_or_nothing, as_much_as_fits, only_asking };

}  // namespace weir
