#pragma once

#include <mutex>
#include <thread>

#include "cli/secrets/secret_keeper.hpp"
#include "cli/serving/policy_watch.hpp"
#include "cli/shared_flags.hpp"

namespace weir {

// The policy of `weir serve`, as its files change and its secrets are refreshed.
class ServedPolicy {
 public:
  // Throws InputError. The flags must outlive it.
  ServedPolicy(const PolicyFlags& flags, const CeilingFlag& ceiling, const StateFlag& state,
               bool watches);

  const std::shared_ptr<const Policy>& policy() const { return policy_; }
  bool has_changed() { return watch_.has_news(); }
  // Reads the files again. Null if there is nothing new to say. Throws InputError.
  std::shared_ptr<const Policy> reload(bool only_if_changed);
  // After a reload that failed: puts the last good files under the present ceiling. If they do not
  // load there, nothing is allowed. False if the ceiling is as it was, or does not load itself.
  bool follow_ceiling();
  // What the commands have brought since the last call: a policy with their new values, or null;
  // and how they have failed.
  std::shared_ptr<const Policy> take_refreshed(std::vector<std::string>& complaints);

 private:
  bool load(bool only_if_changed);

  const PolicyFlags& flags_;
  const CeilingFlag& ceiling_flag_;
  const StateFlag& state_;
  bool watches_;
  PolicyWatch watch_;
  std::string files_in_force_;
  std::string last_error_;
  PolicySource source_;
  std::string ceiling_files_;
  std::shared_ptr<const Policy> ceiling_;
  std::shared_ptr<const Policy> policy_;
  std::optional<SecretKeeper> keeper_;
  std::mutex mutex_;
  std::vector<ControlRequest> news_;
  std::jthread refresher_;
};

}  // namespace weir
