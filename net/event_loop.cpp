#include "net/event_loop.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/basic_stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>

#include "base/memory.hpp"
#include "net/thread_slice.hpp"

namespace weir {

namespace asio = boost::asio;
using Executor = asio::io_context::executor_type;

struct EventLoop::Reactor {
  // Only post() and stop() cross threads, so descriptors need no locks.
  asio::io_context context{BOOST_ASIO_CONCURRENCY_HINT_UNSAFE_IO};
  asio::basic_waitable_timer<Clock, asio::wait_traits<Clock>, Executor> ticker{context};
  asio::posix::basic_stream_descriptor<Executor> descriptors{context};
  std::optional<asio::thread_pool> pool;  // made when it is first needed
};

namespace {

// How long a step may go on, and the loop without a look at its descriptors.
constexpr auto kSharedSlice = std::chrono::microseconds(100);
constexpr auto kSoleSlice = std::chrono::milliseconds(1);
// The slowest input known takes the scanner a few shared slices at this size.
constexpr size_t kSharedBlock = 2048;
// A client that has been idle is this far ahead of the busy ones, and no further.
constexpr auto kHeadStart = std::chrono::milliseconds(5);
// For so long after its last task, a client still counts as a neighbour.
constexpr auto kQueueLifetime = std::chrono::minutes(1);
constexpr size_t kOffloadThreads = 2;

bool has_used_more(const RunQueue* a, const RunQueue* b) { return a->used > b->used; }

}  // namespace

Task::Task(EventLoop& loop, TaskGroup group)
    : loop_(loop), group_(group), queue_(loop.queue_of(group.client)) {
  ++queue_.members;
}

void Task::wake() {
  if (std::exchange(queued_, true)) return;
  queue_.tasks.push_back(this);
  loop_.list(queue_);
}

void Task::cancel() {
  if (finished_) return;
  on_cancel();
  finish();
}

void Task::finish() {
  finished_ = true;
  wake();
}

void Task::set_deadline(Clock::duration from_now) { deadline_ = loop_.now() + from_now; }

EventLoop::EventLoop() : reactor_(std::make_unique<Reactor>()) {
  queue_of(ClientId::none).members = 1;
  reactor_->descriptors.assign(descriptors_.fd());
  schedule_tick();
}

// NOLINTNEXTLINE(bugprone-exception-escape): only running out of memory throws here.
EventLoop::~EventLoop() {
  cancel_all();
  if (reactor_->pool) reactor_->pool->join();
  reactor_->descriptors.release();
}

void EventLoop::run() { reactor_->context.run(); }
void EventLoop::poll() { reactor_->context.poll(); }
void EventLoop::stop() { reactor_->context.stop(); }

void EventLoop::post(std::function<void()> work) { asio::post(reactor_->context, std::move(work)); }

void EventLoop::adopt(std::unique_ptr<Task> task) {
  task->slot_ = tasks_.size();
  task->wake();
  const MemoryScope shared(ClientId::none);
  tasks_.push_back(std::move(task));
}

void EventLoop::destroy(Task& task) {
  const size_t slot = task.slot_;
  std::swap(tasks_[slot], tasks_.back());
  tasks_[slot]->slot_ = slot;
  const std::unique_ptr<Task> doomed = std::move(tasks_.back());
  tasks_.pop_back();
}

void EventLoop::run_queued_later() {
  if (will_run_queue_) return;
  will_run_queue_ = true;
  asio::post(reactor_->context, [this] { take_turn(); });
}

void EventLoop::await_descriptors() {
  if (std::exchange(awaits_descriptors_, true)) return;
  reactor_->descriptors.async_wait(asio::posix::descriptor_base::wait_read,
                                   [this](const boost::system::error_code&) {
                                     awaits_descriptors_ = false;
                                     if (!std::exchange(will_run_queue_, true)) take_turn();
                                   });
}

RunQueue& EventLoop::queue_of(ClientId client) {
  if (running_ != nullptr && running_->client == client) return *running_;
  RunQueue& queue = queues_[client];
  queue.client = client;
  return queue;
}

void EventLoop::list(RunQueue& queue) {
  if (queue.is_listed || queue.tasks.empty() || queue.offloaded > 0) return;
  queue.is_listed = true;
  queue.used = std::max(queue.used, most_used_ - kHeadStart);
  ready_.push_back(&queue);
  std::ranges::push_heap(ready_, has_used_more);
  run_queued_later();
}

Clock::duration EventLoop::slice() const {
  return is_shared() ? Clock::duration(kSharedSlice) : kSoleSlice;
}

bool EventLoop::should_yield() const {
  return (running_ != nullptr && running_->offloaded > 0) ||
         Clock::now() + skipped_ >= step_ends_at_;
}

size_t EventLoop::block_size() const { return is_shared() ? kSharedBlock : kMaxBlock; }

void EventLoop::offload(std::function<void()> work) {
  RunQueue& queue = *running_;
  if (!reactor_->pool) reactor_->pool.emplace(kOffloadThreads);
  ++queue.offloaded;
  asio::post(*reactor_->pool,
             [this, &queue, client = queue.client, work = std::move(work)]() mutable {
               give_way_to_workers();
               const MemoryScope scope(client);
               const Clock::time_point start = Clock::now();
               std::exception_ptr exception;
               try {
                 std::exchange(work, nullptr)();
               } catch (const std::exception&) {
                 exception = std::current_exception();
               }
               post([this, &queue, exception, spent = Clock::now() - start] {
                 queue.used += spent;
                 --queue.offloaded;
                 list(queue);
                 if (exception && !queue.tasks.empty())
                   guarded(*queue.tasks.front(), [&] { std::rethrow_exception(exception); });
               });
             });
}

template <class Call>
void EventLoop::guarded(Task& task, Call call) {
  const MemoryScope scope(task.group_.client);
  try {
    call();
  } catch (const std::exception& error) {
    if (!on_error_) throw;
    on_error_(task.group_, error);
    // The gateway's own tasks must go on. A client's point to each other, so all of them go.
    task.wake_at_next_tick();
    if (task.group_.client == ClientId::none) return;
    for (const auto& other : tasks_) {
      if (&other->queue_ == &task.queue_) other->cancel();
    }
  }
}

void EventLoop::take_turn() {
  // After this long, timers and other threads' posts have theirs.
  constexpr auto kMaxTurn = std::chrono::milliseconds(2);
  now_ = Clock::now() + skipped_;
  const Clock::time_point end = now_ + kMaxTurn;
  for (descriptors_.collect(); !ready_.empty(); descriptors_.collect()) {
    const Clock::time_point next_look = now_ + slice();
    while (!ready_.empty() && now_ < next_look) run_next();
    if (now_ >= end) break;
  }
  will_run_queue_ = false;
  if (ready_.empty()) {
    await_descriptors();
  } else {
    run_queued_later();
  }
}

void EventLoop::run_next() {
  std::ranges::pop_heap(ready_, has_used_more);
  RunQueue& queue = *ready_.back();
  ready_.pop_back();
  if (!queue.tasks.empty()) {
    Task& task = *queue.tasks.front();
    queue.tasks.pop_front();
    most_used_ = std::max(most_used_, queue.used);
    step_ends_at_ = now_ + slice();
    running_ = &queue;
    step(task);
    running_ = nullptr;
    const Clock::time_point started = std::exchange(now_, Clock::now() + skipped_);
    queue.used += now_ - started;
    queue.last_run = now_;
  }
  queue.is_listed = false;
  list(queue);
}

void EventLoop::step(Task& task) {
  if (task.finished_) {
    const MemoryScope scope(task.group_.client);
    destroy(task);
    return;
  }
  task.queued_ = false;
  guarded(task, [&] {
    const int64_t before = memory_of(task.group_.client);
    task.step();
    const int64_t after = memory_of(task.group_.client);
    if (memory_limit_ != 0 && after > std::max(before, memory_limit_) && !task.finished_)
      task.on_out_of_memory();
  });
}

void EventLoop::schedule_tick() {
  reactor_->ticker.expires_after(kTick);
  reactor_->ticker.async_wait([this](const boost::system::error_code& error) {
    if (error) return;
    fire_deadlines();
    schedule_tick();
  });
}

void EventLoop::fire_deadlines() {
  now_ = Clock::now() + skipped_;
  // NOLINTNEXTLINE(modernize-loop-convert): a task may spawn another, which moves the list.
  for (size_t i = 0, count = tasks_.size(); i < count; ++i) {
    Task& task = *tasks_[i];
    if (std::exchange(task.wakes_at_tick_, false)) task.wake();
    if (task.deadline_ > now_ || task.finished_) continue;
    task.clear_deadline();
    guarded(task, [&] { task.on_deadline(); });
  }
  std::erase_if(queues_, [&](const auto& entry) {
    const RunQueue& queue = entry.second;
    return queue.members + queue.offloaded == 0 && !queue.is_listed &&
           now_ - queue.last_run > kQueueLifetime;
  });
}

void EventLoop::skip(Clock::duration duration) {
  skipped_ += duration;
  fire_deadlines();
}

template <class Predicate>
void EventLoop::cancel_if(Predicate chosen) {
  for (const auto& task : tasks_) {
    if (chosen(*task)) task->cancel();
  }
  // Destroyed at once, so that their sockets are closed and their records written on return.
  for (auto& [client, queue] : queues_) {
    std::deque<Task*> waiting;
    while (!queue.tasks.empty()) {
      Task* task = queue.tasks.front();
      queue.tasks.pop_front();
      if (task->finished_) {
        destroy(*task);
      } else {
        waiting.push_back(task);
      }
    }
    queue.tasks = std::move(waiting);
  }
}

void EventLoop::cancel_sandbox(const void* sandbox) {
  cancel_if([&](const Task& task) { return task.group_.sandbox == sandbox; });
}

void EventLoop::cancel_client(const TaskGroup& group) {
  cancel_if([&](const Task& task) {
    return task.group_.sandbox == group.sandbox && task.group_.client == group.client;
  });
}

void EventLoop::tell_of_policy_change(const void* sandbox) {
  // NOLINTNEXTLINE(modernize-loop-convert): a task may spawn another, which moves the list.
  for (size_t i = 0, count = tasks_.size(); i < count; ++i) {
    Task& task = *tasks_[i];
    if (task.group_.sandbox == sandbox && !task.finished_)
      guarded(task, [&] { task.on_policy_change(); });
  }
}

void EventLoop::wind_down() {
  is_winding_down_ = true;
  for (const auto& task : tasks_) task->wake();
}

void EventLoop::cancel_all() {
  cancel_if([](const Task&) { return true; });
}

}  // namespace weir
