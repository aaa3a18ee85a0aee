#include "cli/serving/served_policy.hpp"

#include <csignal>

#include "base/diagnostics.hpp"
#include "base/repetition.hpp"
#include "cli/agent_setup.hpp"
#include "policy/loading/secrets.hpp"

namespace weir {
namespace {

std::string digests_of(const Policy* ceiling) {
  return ceiling == nullptr ? "" : ceiling->outline().digest + digests_of(ceiling->ceiling());
}

}  // namespace

ServedPolicy::ServedPolicy(const PolicyFlags& flags, const CeilingFlag& ceiling,
                           const StateFlag& state, bool watches)
    : flags_(flags), ceiling_flag_(ceiling), state_(state), watches_(watches) {
  load(false);
  if (std::ranges::any_of(policy_->secrets(), [](const Secret& s) { return !s.command.empty(); })) {
    std::ignore = state.authority();  // which makes the folder for its owner alone
    keep_off_path({});
    keeper_.emplace(*policy_, CommandTerms{state.folder(), flags.trusts_commands()}, source_);
    policy_ = load_policy(source_, ceiling_);
  }
  if (!policy_->agent().empty()) {
    const Profile profile = load_profile(policy_->agent());
    if (std::ranges::all_of(keys_of(profile, *policy_), &std::string::empty, &Secret::value))
      warn(credential_advice(profile, *policy_, false));
  }
  if (!keeper_ || !keeper_->has_upkeep()) return;
  // The thread inherits this mask, and so takes none of the gateway's signals.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  ::pthread_sigmask(SIG_BLOCK, &all, &before);
  refresher_ = repeat_every(std::chrono::milliseconds(200), [this](const std::stop_token& stop) {
    const auto note = [this](ControlRequest request) {
      const std::lock_guard lock(mutex_);
      news_.push_back(std::move(request));
      return ControlReply();
    };
    keeper_->keep_up(note, stop);
  });
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

bool ServedPolicy::load(bool only_if_changed) {
  const PolicyFlags::Loaded above = ceiling_flag_.load();
  PolicyFlags::Loaded loaded =
      flags_.load({.secret_values = true, .ceiling = above.policy}, !only_if_changed);
  if (policy_) refuse_new_commands(*policy_, *loaded.policy);
  if (watches_) {
    watch_.follow({above.source, loaded.source});
    const std::string before =
        std::exchange(files_in_force_, encode(above.source) + encode(loaded.source));
    if (only_if_changed && files_in_force_ == before) return false;
  }
  if (keeper_) {
    loaded.source.secret_values.insert(source_.secret_values.begin(), source_.secret_values.end());
    loaded.policy = load_policy(loaded.source, above.policy);
  }
  state_.warn_of_failed_tests(*loaded.policy);
  source_ = std::move(loaded.source);
  ceiling_ = above.policy;
  ceiling_files_ = digests_of(ceiling_.get());
  policy_ = loaded.policy;
  return true;
}

std::shared_ptr<const Policy> ServedPolicy::reload(bool only_if_changed) {
  const std::string error_before = std::exchange(last_error_, {});
  try {
    return load(only_if_changed) ? policy_ : nullptr;
  } catch (const InputError& error) {
    if (watches_) watch_.try_again_soon();
    last_error_ = error.what();
    if (only_if_changed && last_error_ == error_before) return nullptr;
    throw;
  }
}

bool ServedPolicy::follow_ceiling() {
  std::shared_ptr<const Policy> above;
  try {
    above = ceiling_flag_.load().policy;
  } catch (const InputError&) {
    return false;
  }
  const std::string files = digests_of(above.get());
  if (std::exchange(ceiling_files_, files) == files) return false;
  ceiling_ = std::move(above);
  files_in_force_.clear();
  try {
    policy_ = load_policy(source_, ceiling_);
  } catch (const InputError&) {
    policy_ = load_policy(source_ = {}, ceiling_);
  }
  return true;
}

std::shared_ptr<const Policy> ServedPolicy::take_refreshed(std::vector<std::string>& complaints) {
  const std::lock_guard lock(mutex_);
  bool has_value = false;
  for (const ControlRequest& request : std::exchange(news_, {})) {
    if (request.complaint.empty()) {
      replace_secret(source_, request.source, request.value);
      has_value = true;
    } else {
      complaints.push_back(request.complaint);
    }
  }
  return has_value ? policy_ = load_policy(source_, ceiling_) : nullptr;
}

}  // namespace weir
