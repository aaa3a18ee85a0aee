#pragma once

#include <map>

#include "audit/record.hpp"
#include "cli/serving/served_policy.hpp"
#include "gateway/fleet/roster.hpp"

namespace weir {

// The file of --clients and the policies that it names, as they change. Clients that name one file
// share one compiled policy.
class ServedClients {
 public:
  // Throws InputError. The flags must outlive it.
  ServedClients(std::string file, const PolicyFlags& flags, const CeilingFlag& ceiling,
                const StateFlag& state, bool watches);

  std::shared_ptr<const Roster> roster() const;
  // As Service::reload_roster. One team's broken policy holds up no other change.
  std::shared_ptr<const Roster> reload(bool is_forced, std::vector<Record>& failures);

 private:
  struct Served {
    Served(const ServedClients& owner, const std::string& file);
    PolicyFlags flags;
    ServedPolicy policy;
  };

  // A policy that has never loaded is null, and allows nothing.
  struct Slot {
    std::shared_ptr<Served> served{};
    std::string last_error{};
  };

  void load_entries(const std::string& text);
  bool reload_policy(const std::string& file, Slot& slot, bool is_forced,
                     std::vector<Record>& failures) const;
  bool reload_entries(bool is_forced, std::vector<Record>& failures);

  std::string file_;
  const PolicyFlags& flags_;
  const CeilingFlag& ceiling_;
  const StateFlag& state_;
  bool watches_;
  PolicyWatch watch_;
  std::string text_;
  std::string last_error_;
  Roster entries_;
  std::shared_ptr<const Policy> nothing_ = std::make_shared<const Policy>(PolicyDraft());
  std::map<std::string, Slot> policies_;  // by file
};

}  // namespace weir
