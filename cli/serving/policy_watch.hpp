#pragma once

#include <string>
#include <vector>

#include "policy/loading/source.hpp"

namespace weir {

// Notices when a file that a policy was made from has changed. It polls, which also sees a
// symbolic link that is turned to another folder, as a ConfigMap's is.
class PolicyWatch {
 public:
  // Throws InputError for a file that cannot be read twice, such as a pipe.
  void follow(const std::vector<PolicySource>& sources);
  void follow_files(std::vector<std::string> files);

  // True once the files differ from when it was last true, and have stayed the same since the call
  // before: a file that is being written must not be loaded. It is also true once at the start,
  // since they may have changed while they were first read.
  bool has_news();
  // After a load that failed, perhaps for want of a file that is not followed yet.
  void try_again_soon() { calls_until_retry_ = 3; }

 private:
  std::vector<std::string> files_;
  std::string at_last_call_;
  std::string at_last_news_;
  unsigned calls_until_retry_ = 0;
};

}  // namespace weir
