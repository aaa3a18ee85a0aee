#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "audit/log_chain.hpp"
#include "audit/log_quota.hpp"
#include "audit/record.hpp"
#include "audit/tally.hpp"

namespace weir {

struct LogOptions {
  std::string path{};
  std::string key{};
  Rotation rotation{};
  uint64_t rate = 0;          // bytes a second for each sandbox; 0 for no limit
  std::string second_path{};  // a log that gets every record too, as the machine's settings ask
};

// The one thread that takes records to the log, in batches.
class LogWriter {
 public:
  // Where one thread leaves its records.
  class Lane {
   public:
    explicit Lane(LogWriter& writer) : writer_(writer) {}
    // Gives the record's size.
    size_t add(const Record& record);
    // False while the log cannot be written or is too far behind. Nothing new may pass then.
    bool available() const { return !writer_.failing_ && !writer_.is_hung_ && !backed_up_; }

   private:
    friend class LogWriter;
    LogWriter& writer_;
    std::mutex mutex_;
    std::string lines_;
    Tally tally_;
    uint64_t unrecorded_ = 0;
    std::atomic<bool> backed_up_ = false;
  };

  // `report` tells the operator of write errors.
  LogWriter(const LogOptions& options, std::function<void(std::string_view)> report);
  LogWriter(const LogWriter&) = delete;
  LogWriter& operator=(const LogWriter&) = delete;
  ~LogWriter();

  Lane& add_lane();
  LogQuota& quota() { return quota_; }
  const LogFile::Tail& earlier_tail() const { return chains_.front().earlier_tail(); }
  // Waits, for a few seconds at most, until all that was added is written. False if it is not.
  bool flush();

  // Does not wait. The writer drops `completion` once it has tried to write all that was added.
  void flush_then(std::shared_ptr<void> completion);
  // For another thread to call on each tick. A write that hangs counts as one that has failed.
  void check_progress();
  bool is_healthy();
  void write_metrics(std::string& out);

 private:
  void run();
  void write_round();
  void collect();
  bool write_taken();
  void note_outcome(bool written);

  std::deque<LogChain> chains_;
  LogQuota quota_;
  std::function<void(std::string_view)> report_;
  std::string taken_;  // from the lanes
  bool was_stuck_ = false;
  std::atomic<bool> failing_ = false;
  std::atomic<bool> is_hung_ = false;
  std::atomic<unsigned> ticks_since_progress_ = 0;
  std::atomic<bool> has_full_lane_ = false;
  std::atomic<uint64_t> bytes_written_ = 0;
  std::atomic<uint64_t> failures_ = 0;
  std::atomic<uint64_t> backlog_ = 0;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Lane> lanes_;
  uint64_t flushes_asked_ = 0;
  uint64_t flushes_done_ = 0;
  std::vector<std::shared_ptr<void>> completions_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace weir
