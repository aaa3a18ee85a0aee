#include "cli/serving/served_clients.hpp"

#include "base/files.hpp"
#include "policy/loading/source_text.hpp"

namespace weir {
namespace {

constexpr size_t kMaxClientsFileMib = 16;

PolicyFlags with_file(PolicyFlags flags, const std::string& file) {
  flags.set_file(file);
  return flags;
}

}  // namespace

ServedClients::Served::Served(const ServedClients& owner, const std::string& file)
    : flags(with_file(owner.flags_, file)),
      policy(flags, owner.ceiling_, owner.state_, owner.watches_) {}

ServedClients::ServedClients(std::string file, const PolicyFlags& flags, const CeilingFlag& ceiling,
                             const StateFlag& state, bool watches)
    : file_(std::move(file)), flags_(flags), ceiling_(ceiling), state_(state), watches_(watches) {
  if (flags.given())
    throw InputError("with --clients, each client's rules and secrets are in its own policy file");
  if (watches_) watch_.follow_files({file_});
  load_entries(read_file(file_, kMaxClientsFileMib));
  for (const ClientEntry& entry : entries_) {
    std::shared_ptr<Served>& served = policies_.at(entry.policy_file).served;
    try {
      if (!served) served = std::make_shared<Served>(*this, entry.policy_file);
    } catch (const InputError& error) {
      throw InputError(printable(place_in(file_, entry.line)) + ": the policy of " + entry.name +
                       ": " + error.what());
    }
  }
}

void ServedClients::load_entries(const std::string& text) {
  entries_ = parse_roster(file_, text);
  text_ = text;
  auto known = std::exchange(policies_, {});
  for (ClientEntry& entry : entries_) {
    // Links are not followed, since those of a ConfigMap change with each update.
    entry.policy_file = std::filesystem::path(entry.policy_file).lexically_normal();
    policies_.try_emplace(entry.policy_file, known[entry.policy_file]);
  }
}

std::shared_ptr<const Roster> ServedClients::roster() const {
  auto roster = std::make_shared<Roster>(entries_);
  for (ClientEntry& entry : *roster) {
    const std::shared_ptr<Served>& served = policies_.at(entry.policy_file).served;
    entry.policy = served ? served->policy.policy() : nothing_;
  }
  return roster;
}

bool ServedClients::reload_entries(bool is_forced, std::vector<Record>& failures) {
  if (!(watches_ && watch_.has_news()) && !is_forced) return false;
  const std::string error_before = std::exchange(last_error_, {});
  try {
    const std::string text = read_file(file_, kMaxClientsFileMib);
    if (text == text_) return is_forced;
    load_entries(text);
    return true;
  } catch (const InputError& error) {
    watch_.try_again_soon();
    last_error_ = error.what();
    if (is_forced || last_error_ != error_before)
      failures.push_back(life_cycle_event("clients-rejected", last_error_));
    return false;
  }
}

bool ServedClients::reload_policy(const std::string& file, Slot& slot, bool is_forced,
                                  std::vector<Record>& failures) const {
  if (!slot.served) {
    try {
      if (is_forced || watches_) slot.served = std::make_shared<Served>(*this, file);
    } catch (const InputError& error) {
      if (std::exchange(slot.last_error, error.what()) != error.what() || is_forced)
        failures.push_back(life_cycle_event("policy-rejected", error.what()));
    }
    return slot.served != nullptr;
  }
  ServedPolicy& policy = slot.served->policy;
  std::vector<std::string> complaints;
  bool has_changed = false;
  const bool is_due = is_forced || policy.has_changed();
  try {
    has_changed = policy.take_refreshed(complaints) != nullptr;
    if (is_due) has_changed = policy.reload(!is_forced) || has_changed;
  } catch (const InputError& error) {
    failures.push_back(life_cycle_event("policy-rejected", error.what()));
  }
  for (std::string& complaint : complaints)
    failures.push_back(life_cycle_event("secret-refresh-failed", std::move(complaint)));
  return (is_due && policy.follow_ceiling()) || has_changed;
}

std::shared_ptr<const Roster> ServedClients::reload(bool is_forced, std::vector<Record>& failures) {
  bool has_changed = reload_entries(is_forced, failures);
  for (auto& [file, slot] : policies_)
    has_changed = reload_policy(file, slot, is_forced, failures) || has_changed;
  return has_changed ? roster() : nullptr;
}

}  // namespace weir
