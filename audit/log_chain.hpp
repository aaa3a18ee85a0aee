#pragma once

#include <functional>
#include <string>

#include "audit/checkpoint.hpp"
#include "audit/log_file.hpp"
#include "audit/signer.hpp"

namespace weir {

// One log: it numbers and signs records, and ends each write with a checkpoint.
class LogChain {
 public:
  // Throws as LogFile does.
  LogChain(const std::string& path, Rotation rotation, std::string_view key);

  const LogFile::Tail& earlier_tail() const { return file_.tail(); }
  // Unnumbered lines, which must last until they are written. Only after a write that succeeded.
  void take(std::string_view lines) { unsigned_ = lines; }
  // Goes on from where it stopped, and tells the size of each write. False on an error, which errno
  // names.
  bool write(const std::function<void(size_t)>& on_progress);
  size_t backlog() const { return pending_.size() + unsigned_.size(); }

 private:
  void sign_a_batch();

  LogFile file_;
  Signer signer_;
  CheckpointKey checkpoint_key_;
  uint64_t sequence_;
  std::string last_signature_;
  std::string checkpoint_link_;
  std::string_view unsigned_;
  std::string pending_;  // signed, and not yet written
};

}  // namespace weir
