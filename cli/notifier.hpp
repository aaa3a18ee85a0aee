#pragma once

#include <optional>
#include <string>

#include "clients/control.hpp"

namespace weir {

// Tells the user who launched a sandbox that it has a question, or is in quarantine.
class Notifier {
 public:
  // `has_screen`: the agent draws on the terminal, where a question only rings the bell.
  Notifier(std::optional<std::string> command, bool has_screen)
      : command_(std::move(command)), has_screen_(has_screen) {}

  // Does not wait for the command.
  void operator()(const std::string& sandbox, const Notice& notice) const;

 private:
  void run_command(const std::string& sandbox, const Notice& notice,
                   const std::string& message) const;

  std::optional<std::string> command_;
  bool has_screen_;
};

}  // namespace weir
