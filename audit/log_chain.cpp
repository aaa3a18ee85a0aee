#include "audit/log_chain.hpp"

#include "audit/record.hpp"
#include "base/digest.hpp"

namespace weir {

LogChain::LogChain(const std::string& path, Rotation rotation, std::string_view key)
    : file_(path, rotation),
      signer_(key),
      checkpoint_key_(CheckpointKey::of_signing_key(key)),
      sequence_(file_.tail().sequence),
      last_signature_(file_.tail().signature),
      checkpoint_link_(file_.tail().checkpoint_link),
      pending_(file_.tail().lacks_a_line_end ? "\n" : "") {}

void LogChain::sign_a_batch() {
  constexpr size_t kMaxWriteSize = size_t{256} * 1024;
  const uint64_t room = std::min<uint64_t>(file_.room(), kMaxWriteSize);
  const uint64_t first = sequence_ + 1;
  // By this a file that has lost its start can be told from one whose forerunner has expired.
  if (file_.is_empty() && sequence_ > 0) {
    std::string line;
    append_unnumbered(line, life_cycle_event("log-rotated", {}));
    append_numbered(pending_, trim(line), ++sequence_);
    signer_.sign(pending_, 0, last_signature_);
  }
  for (bool is_last = false; !is_last;) {
    const size_t start = pending_.size();
    append_numbered(pending_, take_until(unsigned_, '\n'), ++sequence_);
    is_last = unsigned_.empty() || pending_.size() >= room;
    if (is_last) {
      Checkpoint checkpoint{first, sequence_, checkpoint_link_, sha256_hex(pending_)};
      checkpoint_key_.sign(checkpoint);
      checkpoint_link_ = checkpoint.link();
      pending_.append(1, ',').append(checkpoint.member());
    }
    signer_.sign(pending_, start, last_signature_);
  }
}

bool LogChain::write(const std::function<void(size_t)>& on_progress) {
  while (backlog() > 0) {
    if (!file_.prepare()) return false;
    if (pending_.empty()) sign_a_batch();
    const size_t written = file_.append(pending_);
    on_progress(written);
    pending_.erase(0, written);
    if (!pending_.empty()) return false;
  }
  return true;
}

}  // namespace weir
