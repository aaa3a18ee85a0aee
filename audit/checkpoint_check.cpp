#include "audit/checkpoint_check.hpp"

#include "audit/log_reader.hpp"
#include "audit/signer.hpp"
#include "base/digest.hpp"

namespace weir {
namespace {

// More than one write can hold.
constexpr size_t kMaxCovered = 2 * LogPart::kMaxLineLength;

std::string range_of(uint64_t first, uint64_t last) {
  if (first == last) return "record " + std::to_string(first);
  return "records " + std::to_string(first) + " to " + std::to_string(last);
}

std::string lines_in_words(uint64_t count) {
  return count == 1 ? "1 line" : std::to_string(count) + " lines";
}

}  // namespace

CheckpointCheck::CheckpointCheck(CheckpointKey key, const std::vector<Checkpoint>& held,
                                 Report report)
    : key_(std::move(key)), report_(std::move(report)) {
  for (const Checkpoint& each : held) held_.emplace(each.last, each.digest);
}

bool CheckpointCheck::covers_its_lines(const Checkpoint& checkpoint) const {
  const uint64_t count = checkpoint.last - checkpoint.first + 1;
  const std::string_view own = lines_.back();
  const std::string member = "," + checkpoint.member();
  const size_t end = own.rfind(member);
  // What follows the checkpoint is not covered, so it must have room for nothing but the seal.
  if (count > lines_.size() || end == std::string_view::npos ||
      !Signer::is_just_a_link(own.substr(end + member.size())))
    return false;
  Digest digest;
  for (size_t i = lines_.size() - count; i + 1 < lines_.size(); ++i) digest.add(lines_[i] + "\n");
  digest.add(own.substr(0, end));
  return digest.hex() == checkpoint.digest;
}

void CheckpointCheck::check_place(const Checkpoint& checkpoint, uint64_t uncovered) {
  const std::string range = range_of(checkpoint.first, checkpoint.last);
  if (first_ == 0 && uncovered > 0 && uncovered < checkpoint.first && checkpoint.after.empty()) {
    remarks_.push_back("Not checked: " + lines_in_words(uncovered) +
                       " at the start, from a weir that wrote no checkpoints.");
  } else if (uncovered > 0) {
    report_("no checkpoint covers " + lines_in_words(uncovered) + " before " + range +
            ": inserted, or left by a crash in the middle of a write");
  } else if (checkpoint.first <= previous_.last) {
    report_(range + ": reordered, or an inserted copy");
  } else if (checkpoint.first != previous_.last + 1) {
    // Retention removes whole files.
    if (first_ != 0 || !starts_a_file_)
      report_(range_of(previous_.last + 1, checkpoint.first - 1) +
              ": removed from before here, or moved");
  } else if (checkpoint.after != previous_.link()) {
    report_(range +
            ": not the sequel of what stands before, so one of the two is from another log");
  }
}

void CheckpointCheck::compare_with_held(const Checkpoint& checkpoint) {
  for (; !held_.empty() && held_.begin()->first <= checkpoint.last; held_.erase(held_.begin())) {
    const auto& [last, digest] = *held_.begin();
    const std::string yours = "your checkpoint at record " + std::to_string(last);
    if (last < first_ && follows_a_rotation_) {
      remarks_.push_back("Not compared: " + yours + ", which is older than the log's first file.");
    } else if (last != checkpoint.last || digest != checkpoint.digest) {
      report_(yours + " is not in this log: it was rewritten, or is another log");
    }
  }
}

void CheckpointCheck::add(std::string_view line) {
  ++count_;
  size_ += lines_.emplace_back(line).size() + 1;
  for (; size_ > kMaxCovered && lines_.size() > 1; lines_.pop_front())
    size_ -= lines_.front().size() + 1;
  const Entry* entry = parser_.parse(line);
  if (first_ == 0 && count_ == 1)
    starts_a_file_ = entry != nullptr && entry->action == "log-rotated";
  if (entry == nullptr || entry->checkpoint.first == 0) return;

  const Checkpoint& checkpoint = entry->checkpoint;
  const std::string range = range_of(checkpoint.first, checkpoint.last);
  if (checkpoint.first > checkpoint.last || !key_.has_signed(checkpoint)) {
    report_(range + ": the checkpoint was edited, or signed with another key");
  } else if (!covers_its_lines(checkpoint)) {
    report_(range + ": something there was edited, removed, inserted or reordered");
  } else {
    check_place(checkpoint, count_ - (checkpoint.last - checkpoint.first + 1));
  }
  if (first_ == 0) {
    first_ = checkpoint.first;
    follows_a_rotation_ = starts_a_file_ && count_ == checkpoint.last - checkpoint.first + 1;
  }
  compare_with_held(checkpoint);
  if (checkpoint.last > previous_.last) previous_ = checkpoint;
  ends_with_a_stop_ = entry->action == "gateway-stopped";
  lines_.clear();
  size_ = count_ = 0;
}

void CheckpointCheck::finish() {
  if (count_ > 0 && first_ != 0)
    report_("no checkpoint covers the last " + lines_in_words(count_) +
            ": added, or the end was cut off");
  if (held_.empty()) return;
  report_("the end was cut off: you hold a checkpoint at record " +
          std::to_string(held_.rbegin()->first) +
          (last() == 0 ? ", and the log has none"
                       : ", and the log's last is at record " + std::to_string(last())));
}

}  // namespace weir
