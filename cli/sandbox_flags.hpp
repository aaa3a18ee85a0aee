#pragma once

#include "cli/shared_flags.hpp"

namespace weir {

// Which running sandbox a command is for.
class SandboxFlags {
 public:
  explicit SandboxFlags(CommandLine& line, const std::string& otherwise = "the only one")
      : state_(line) {
    line.option("--sandbox", name_, "NAME",
                "The sandbox's name or ID (default: " + otherwise + ")");
  }

  // From words that stand for the flag.
  void take(const std::vector<std::string>& names) {
    if (names.size() + (name_ ? 1 : 0) > 1) throw InputError("name one sandbox");
    if (!names.empty()) name_ = names.front();
  }
  // Empty if none was named.
  std::string name() const {
    // An unset shell variable must not quietly pick a sandbox.
    if (name_ == "") throw InputError("--sandbox needs a name");
    return name_.value_or("");
  }
  const StateFlag& state() const { return state_; }

 private:
  StateFlag state_;
  std::optional<std::string> name_;
};

}  // namespace weir
