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
}

void ServedClients::load_entries(const std::string& text) {
  Roster entries = parse_roster(file_, text);
  std::map<std::string, std::shared_ptr<Served>> policies;
  for (ClientEntry& entry : entries) {
    // Links are not followed, since those of a ConfigMap change with each update.
    entry.policy_file = std::filesystem::path(entry.policy_file).lexically_normal();
    std::shared_ptr<Served>& served = policies[entry.policy_file];
    if (const auto known = policies_.find(entry.policy_file); known != policies_.end())
      served = known->second;
    try {
      if (!served) served = std::make_shared<Served>(*this, entry.policy_file);
    } catch (const InputError& error) {
      throw InputError(printable(place_in(file_, entry.line)) + ": the policy of " + entry.name +
                       ": " + error.what());
    }
  }
  entries_ = std::move(entries);
  policies_ = std::move(policies);
  text_ = text;
}

std::shared_ptr<const Roster> ServedClients::roster() const {
  auto roster = std::make_shared<Roster>(entries_);
  for (ClientEntry& entry : *roster)
    entry.policy = policies_.at(entry.policy_file)->policy.policy();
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

std::shared_ptr<const Roster> ServedClients::reload(bool is_forced, std::vector<Record>& failures) {
  const auto before = policies_;
  bool has_changed = reload_entries(is_forced, failures);
  for (const auto& [file, served] : policies_) {
    if (!before.contains(file)) continue;
    std::vector<std::string> complaints;
    try {
      has_changed = served->policy.take_refreshed(complaints) || has_changed;
      if (is_forced || served->policy.has_changed())
        has_changed = served->policy.reload(!is_forced) || has_changed;
    } catch (const InputError& error) {
      failures.push_back(life_cycle_event("policy-rejected", error.what()));
    }
    for (std::string& complaint : complaints)
      failures.push_back(life_cycle_event("secret-refresh-failed", std::move(complaint)));
  }
  return has_changed ? roster() : nullptr;
}

}  // namespace weir
