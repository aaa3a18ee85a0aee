#pragma once

#include <chrono>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <unordered_map>
#include <vector>

#include "base/client_id.hpp"
#include "base/cpu_allowance.hpp"
#include "net/readiness.hpp"

namespace weir {

using Clock = std::chrono::steady_clock;
class EventLoop;
class Task;

// One client's tasks that are ready to run on one loop.
struct RunQueue {
  ClientId client = ClientId::none;
  std::deque<Task*> tasks{};
  Clock::duration used{};  // the loop runs the queue that has used least
  Clock::time_point last_run{};
  size_t members = 0;    // tasks, ready or not
  size_t offloaded = 0;  // calls on another thread; no task runs while there is one
  bool is_listed = false;
};

// Something that makes progress on one thread: a connection, a listener, a dial.
//
// Tasks never run inside each other. One hands another its data and wakes it, and the loop calls
// step() later. Likewise a finished task is destroyed only between steps.
class Task {
 public:
  explicit Task(EventLoop& loop, TaskGroup group = {});
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  virtual ~Task() { --queue_.members; }

  void wake();
  void wake_at_next_tick() { wakes_at_tick_ = true; }
  void finish();
  bool finished() const { return finished_; }
  bool is_queued() const { return queued_; }
  const TaskGroup& group() const { return group_; }
  EventLoop& loop() const { return loop_; }

 protected:
  // Works until the loop says to yield, at the longest. It may be called with nothing to do.
  virtual void step() = 0;
  virtual void on_deadline() { finish(); }
  virtual void on_cancel() {}
  // Its sandbox's policy has been replaced.
  virtual void on_policy_change() {}
  // Its last step took memory that its client has no room for. It must give some back.
  virtual void on_out_of_memory() { cancel(); }
  void cancel();

  // Costs one store: deadlines are looked at only once in each tick.
  void set_deadline(Clock::duration from_now);
  void clear_deadline() { deadline_ = Clock::time_point::max(); }

 private:
  friend class EventLoop;

  EventLoop& loop_;
  TaskGroup group_;
  RunQueue& queue_;
  Clock::time_point deadline_ = Clock::time_point::max();
  size_t slot_ = 0;
  bool queued_ = false;
  bool wakes_at_tick_ = false;
  bool finished_ = false;
};

// One thread's tasks, run so that each client that has work gets an equal part of the thread, and
// one that has had little goes first. Asio does the sleeping, the timer, posts from other threads
// and the pool for offloaded work. Its headers stay behind this class, since they are slow to
// compile.
class EventLoop final : public CpuAllowance {
 public:
  static constexpr auto kTick = std::chrono::milliseconds(100);

  EventLoop();
  EventLoop(const EventLoop&) = delete;
  EventLoop& operator=(const EventLoop&) = delete;
  ~EventLoop() override;

  // Told of an exception in a task, after which that client's tasks on this loop are cancelled.
  // With none, the exception leaves run().
  using ErrorHandler = std::function<void(const TaskGroup&, const std::exception&)>;
  void set_error_handler(ErrorHandler handler) { on_error_ = std::move(handler); }
  // In bytes for each client; 0 for none.
  void set_memory_limit(int64_t bytes) { memory_limit_ = bytes; }
  // There are several clients, even if only one has come to this thread lately.
  void expect_neighbours(bool expected) { expects_neighbours_ = expected; }

  bool should_yield() const override;
  size_t block_size() const override;
  bool wants_offload() const override { return running_ != nullptr && is_shared(); }
  void offload(std::function<void()> work) override;
  // Short steps cost throughput, so they are kept short only while this is true.
  bool is_shared() const { return expects_neighbours_ || queues_.size() > 2; }

  // The task lives until it finishes, and takes its first step soon.
  template <class T, class... Args>
  T& spawn(Args&&... args) {
    auto task = std::make_unique<T>(std::forward<Args>(args)...);
    T& spawned = *task;
    adopt(std::move(task));
    return spawned;
  }

  void run();
  // Runs what is ready, without waiting.
  void poll();
  // These two may be called from any thread.
  void post(std::function<void()> work);
  void stop();

  void cancel_sandbox(const void* sandbox);
  void cancel_client(const TaskGroup& group);
  void tell_of_policy_change(const void* sandbox);
  void cancel_all();

  // Wakes every task, to find that it should take no new work.
  void wind_down();
  bool is_winding_down() const { return is_winding_down_; }

  Clock::time_point now() const { return now_; }
  // Moves the loop's clock forward, so that tests of long limits never sleep.
  void skip(Clock::duration duration);
  const ReadinessSet& descriptors() const { return descriptors_; }

 private:
  friend class Task;
  struct Reactor;

  void adopt(std::unique_ptr<Task> task);
  void take_turn();
  RunQueue& queue_of(ClientId client);
  void list(RunQueue& queue);
  void run_next();
  void step(Task& task);
  Clock::duration slice() const;
  template <class Call>
  void guarded(Task& task, Call call);
  void await_descriptors();
  void run_queued_later();
  void destroy(Task& task);
  void schedule_tick();
  void fire_deadlines();
  template <class Predicate>
  void cancel_if(Predicate chosen);

  ReadinessSet descriptors_;
  std::unique_ptr<Reactor> reactor_;
  std::unordered_map<ClientId, RunQueue> queues_;  // the gateway's own is always there
  std::vector<std::unique_ptr<Task>> tasks_;
  std::vector<RunQueue*> ready_;  // a heap, with the least used on top
  RunQueue* running_ = nullptr;
  Clock::duration most_used_{};  // by any queue at the time when it was chosen
  Clock::time_point step_ends_at_;
  ErrorHandler on_error_;
  int64_t memory_limit_ = 0;
  bool expects_neighbours_ = false;
  Clock::time_point now_ = Clock::now();
  Clock::duration skipped_{};
  bool will_run_queue_ = false;
  bool awaits_descriptors_ = false;
  bool is_winding_down_ = false;
};

}  // namespace weir
