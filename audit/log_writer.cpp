#include "audit/log_writer.hpp"

#include <pthread.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "base/memory.hpp"
#include "base/text.hpp"

namespace weir {
namespace {

constexpr auto kBatchInterval = std::chrono::milliseconds(20);
// What one thread may have waiting before it refuses traffic: some 50,000 records.
constexpr size_t kMaxBacklog = size_t{32} << 20;
// So much is written without waiting, while it is still in the processor's cache.
constexpr size_t kWorthAWrite = size_t{128} * 1024;
// For a reader that is only slow, when the gateway stops.
constexpr auto kLastChance = std::chrono::seconds(3);

std::string line_of(std::string_view action, std::string message) {
  std::string line;
  append_unnumbered(line, life_cycle_event(action, std::move(message)));
  return line;
}

}  // namespace

size_t LogWriter::Lane::add(const Record& record) {
  const std::lock_guard lock(mutex_);
  tally_.add(record);
  // Refusals go on arriving while the log is behind. Past the limit they are only counted, and so
  // are findings at twice the limit. The rest is traffic that was let in before, which is bounded.
  const bool is_refusal = record.reason.value_or(Reason::allowed) != Reason::allowed;
  if (backed_up_ && (record.finding ? lines_.size() > 2 * kMaxBacklog : is_refusal)) {
    ++unrecorded_;
    return 0;
  }
  const MemoryScope shared(ClientId::none);
  const size_t before = lines_.size();
  append_unnumbered(lines_, record);
  if (lines_.size() > kMaxBacklog) backed_up_ = true;
  if (before < kWorthAWrite && lines_.size() >= kWorthAWrite) {
    // Without the writer's lock this can be missed, which only leaves it to the interval.
    writer_.has_full_lane_ = true;
    writer_.changed_.notify_all();
  }
  return lines_.size() - before;
}

LogWriter::LogWriter(const LogOptions& options, std::function<void(std::string_view)> report)
    : quota_(options.rate), report_(std::move(report)) {
  chains_.emplace_back(options.path, options.rotation, options.key);
  // The user's flags have no say in how long that one is kept.
  if (!options.second_path.empty())
    chains_.emplace_back(options.second_path, Rotation(), options.key);
  thread_ = std::thread([this] { run(); });
}

LogWriter::~LogWriter() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

LogWriter::Lane& LogWriter::add_lane() {
  const std::lock_guard lock(mutex_);
  return lanes_.emplace_back(*this);
}

bool LogWriter::flush() {
  std::unique_lock lock(mutex_);
  const uint64_t mine = ++flushes_asked_;
  changed_.notify_all();
  return changed_.wait_for(lock, std::chrono::seconds(3), [&] { return flushes_done_ >= mine; }) &&
         !failing_;
}

void LogWriter::flush_then(std::shared_ptr<void> completion) {
  const std::lock_guard lock(mutex_);
  ++flushes_asked_;
  completions_.push_back(std::move(completion));
  changed_.notify_all();
}

// Ticks are counted, and not time, so that a process that was suspended as a whole has not hung.
void LogWriter::check_progress() {
  constexpr unsigned kMaxTicks = 30;
  if (++ticks_since_progress_ <= kMaxTicks || is_hung_.exchange(true)) return;
  ++failures_;
  report_("cannot write the request log, so all traffic is refused: a write to it hangs");
}

void LogWriter::run() {
  ::pthread_setname_np(::pthread_self(), "weir-log");
  std::unique_lock lock(mutex_);
  for (bool last = false; !last;) {
    changed_.wait_for(lock, kBatchInterval, [&] {
      return has_full_lane_.exchange(false) || stopping_ || flushes_asked_ > flushes_done_;
    });
    last = stopping_;
    const uint64_t asked = flushes_asked_;
    auto completions = std::exchange(completions_, {});
    lock.unlock();
    write_round();
    // Outside the lock, since one may ask for another flush.
    completions.clear();
    lock.lock();
    last = last && completions_.empty();
    if (std::exchange(flushes_done_, asked) != asked) changed_.notify_all();
  }
  lock.unlock();
  const auto give_up_at = std::chrono::steady_clock::now() + kLastChance;
  while (failing_ && errno == EAGAIN && std::chrono::steady_clock::now() < give_up_at)
    write_round();
  if (failing_) report_("the last records could not be written, and are lost");
}

// What a failed write left goes first; until then the rest waits in the lanes.
void LogWriter::write_round() {
  ticks_since_progress_ = 0;
  if (is_hung_.exchange(false)) {
    was_stuck_ = true;
    report_("the request log is being written again");
  }
  bool written = write_taken();
  if (written) {
    collect();
    for (LogChain& chain : chains_) chain.take(taken_);
    written = write_taken();
  }
  note_outcome(written);
}

void LogWriter::collect() {
  const std::lock_guard lock(mutex_);
  taken_.clear();
  uint64_t unrecorded = 0;
  for (Lane& lane : lanes_) {
    const std::lock_guard lane_lock(lane.mutex_);
    if (taken_.empty()) {
      taken_.swap(lane.lines_);
    } else {
      taken_ += lane.lines_;
    }
    lane.lines_.clear();
    unrecorded += std::exchange(lane.unrecorded_, 0);
    lane.backed_up_ = false;
  }
  if (!std::exchange(was_stuck_, false) && unrecorded == 0) return;
  const std::string lost =
      unrecorded == 0 ? "" : "; " + std::to_string(unrecorded) + " refusals have no record";
  taken_ += line_of("log-resumed", "the log could not be written, and traffic was refused" + lost);
}

bool LogWriter::write_taken() {
  return std::ranges::all_of(chains_, [&](LogChain& chain) {
    return chain.write([&](size_t written) {
      if (&chain == &chains_.front()) bytes_written_ += written;
      ticks_since_progress_ = 0;
    });
  });
}

void LogWriter::note_outcome(bool written) {
  const int error = errno;
  backlog_ = std::ranges::max_element(chains_, {}, &LogChain::backlog)->backlog();
  was_stuck_ = was_stuck_ || !written;
  if (failing_.exchange(!written) != written) return;
  if (!written) ++failures_;
  report_(written ? "the request log is being written again"
                  : "cannot write the request log, so all traffic is refused: " +
                        (error == EAGAIN ? "its reader is stuck"
                                         : std::generic_category().message(error)));
  errno = error;
}

bool LogWriter::is_healthy() {
  const std::lock_guard lock(mutex_);
  return std::ranges::all_of(lanes_, &Lane::available);
}

void LogWriter::write_metrics(std::string& out) {
  write_metric(out, "log_available",
               "1 while the log can be written, and 0 while traffic is refused for want of it.",
               is_healthy() ? 1 : 0);
  Tally all;
  uint64_t backlog = backlog_;
  const std::lock_guard lock(mutex_);
  for (Lane& lane : lanes_) {
    const std::lock_guard lane_lock(lane.mutex_);
    all.add(lane.tally_);
    backlog += lane.lines_.size();
  }
  write_metric(out, "log_backlog_bytes", "Records that wait to be written.", backlog);
  write_metric(out, "log_written_bytes_total", "Bytes written to the log.", bytes_written_);
  write_metric(out, "log_outages_total", "Times that the log has stopped being writable.",
               failures_);
  all.write(out);
}

}  // namespace weir
