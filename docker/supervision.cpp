#include "docker/supervision.hpp"

#include <fcntl.h>
#include <sys/eventfd.h>

#include <array>
#include <thread>
#include <utility>

#include <nlohmann/json.hpp>

#include "base/diagnostics.hpp"
#include "base/repetition.hpp"
#include "docker/console.hpp"
#include "docker/quarantine.hpp"

namespace weir {
namespace {

constexpr int kTimedOut = 124;
constexpr auto kTimeToStop = std::chrono::seconds(5);

// When the agent has to end, whatever it thinks of that.
struct Ending {
  std::optional<std::chrono::steady_clock::time_point> due;
  bool had_terminal = false;
  bool timed_out = false;
  // Set where weir was told to stop a sandbox that is in quarantine, and so must leave it.
  std::optional<int> leaves_with{};
};

bool has_terminal() {
  return ::isatty(STDIN_FILENO) != 0 || ::isatty(STDOUT_FILENO) != 0 ||
         ::isatty(STDERR_FILENO) != 0;
}

// The holder lives as long as this process, so a detached sandbox needs one to stay behind.
void continue_in_background(const std::string& last_output, int status) {
  if (check(::fork(), "go to the background") > 0) {
    write_all(STDOUT_FILENO, last_output);
    ::_exit(status);
  }
  ::setsid();
  const Fd nowhere(::open("/dev/null", O_RDWR | O_CLOEXEC));
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    ::dup2(nowhere.get(), stream);
  check(::chdir("/"), "leave the current folder");
}

// On a thread of its own, so that a signal or a notice gets through while our output is blocked.
class SignalForwarder {
 public:
  SignalForwarder(const Supervised& sandbox, const SignalQueue& signals, Ending& ending,
                  const Console* console)
      : sandbox_(sandbox),
        ending_(ending),
        console_(console),
        stop_(check(::eventfd(0, EFD_CLOEXEC), "make an event")),
        thread_([&, this] { forward(signals); }) {}
  SignalForwarder(const SignalForwarder&) = delete;
  SignalForwarder& operator=(const SignalForwarder&) = delete;
  ~SignalForwarder() { ::eventfd_write(stop_.get(), 1); }

 private:
  void forward(const SignalQueue& signals) const {
    HolderContainer* holder = sandbox_.holder;
    std::array<pollfd, 3> events = {pollfd{stop_.get(), POLLIN, 0}, pollfd{signals.fd(), POLLIN, 0},
                                    pollfd{-1, POLLIN, 0}};
    while (events[0].revents == 0) {
      constexpr int kClockIntervalMs = 100;
      take_notices(sandbox_);
      if (holder != nullptr) events[2].fd = holder->fd();
      ::poll(events.data(), events.size(), ending_.due ? kClockIntervalMs : -1);
      if (holder != nullptr && events[2].revents != 0) holder->receive();
      const std::optional<int> signal = signals.next();
      const bool is_due = ending_.due && std::chrono::steady_clock::now() >= *ending_.due;
      if (signal == SIGWINCH) {
        match_terminal_size(sandbox_.installation.engine(), sandbox_.agent.path());
      } else if (signal || is_due) {
        pass_on(signal);
      }
    }
  }

  // With no signal, its time is up.
  void pass_on(std::optional<int> signal) const {
    if (is_kept_in_quarantine(sandbox_.installation, sandbox_.agent.id())) {
      if (console_ == nullptr || signal == SIGUSR1 || signal == SIGUSR2) return;
      ending_.leaves_with = signal ? kKilledBy + *signal : kTimedOut;
      console_->let_go();
      return;
    }
    // Nobody is left to stop an agent that ignores the hang-up.
    if (signal == SIGHUP && ending_.had_terminal && !has_terminal()) signal = SIGKILL;
    if (!signal) {
      signal = std::exchange(ending_.timed_out, true) ? SIGKILL : SIGTERM;
      ending_.due = std::chrono::steady_clock::now() + kTimeToStop;
    }
    post_if_running(sandbox_.installation.engine(),
                    sandbox_.agent.path() + "/kill?signal=" + std::to_string(*signal));
  }

  const Supervised& sandbox_;
  Ending& ending_;
  const Console* console_;  // null once nobody watches
  Fd stop_;
  std::jthread thread_;
};

// The engine ends the streams of a running container when the user types Ctrl-P Ctrl-Q.
bool user_detached(const Engine& engine, const Container& agent, const EngineResponse& ending) {
  constexpr int kTimeToEndMs = 500;
  pollfd ended{ending.socket.get(), POLLIN, 0};
  if (::poll(&ended, 1, kTimeToEndMs) != 0) return false;
  const Json described = engine.find(agent.path() + "/json");
  return !described.is_null() && described.at("State").at("Running") == true;
}

std::jthread keep_up(const Upkeep& upkeep, const Container& agent) {
  if (!upkeep) return {};
  return repeat_every(std::chrono::milliseconds(200),
                      [&](const std::stop_token& stop) { upkeep(agent.id(), stop); });
}

std::string seconds_now() {
  return std::to_string(static_cast<double>(unix_milliseconds()) / 1000);
}

// The container may be gone, but the engine remembers its last events.
bool ran_out_of_memory(const Engine& engine, const Container& agent) {
  const Json filters = {{"container", {agent.id()}}, {"event", {"oom"}}};
  return !engine
              .begin("GET", "/events?since=1&until=" + seconds_now() +
                                "&filters=" + url_escaped(filters.dump()))
              .read_body()
              .empty();
}

AgentEnd account_for(const Supervised& sandbox, int exit_code, bool timed_out) {
  const Engine& engine = sandbox.installation.engine();
  const AgentOptions& options = sandbox.wanted.agent;
  AgentEnd end{exit_code, exit_code, cause_of_exit(exit_code)};
  if (exit_code != 0 && ran_out_of_memory(engine, sandbox.agent)) {
    end.cause =
        "the sandbox ran out of memory, and the kernel killed a process in it; its --memory is " +
        options.memory;
    inform(end.cause);
  }
  if (options.keep) {
    const std::string name = engine.get(sandbox.agent.path() + "/json").at("Name");
    inform("the ended container is kept as " + name.substr(1) + "; docker rm -v removes it");
  }
  if (timed_out) {
    end = {kTimedOut, exit_code, "the agent was stopped, having reached its --timeout"};
    inform(end.cause);
  }
  return end;
}

}  // namespace

void take_notices(const Supervised& sandbox) {
  if (sandbox.holder == nullptr) return;
  for (const Notice& notice : sandbox.holder->take_notices()) {
    follow_notice(sandbox.installation, sandbox.agent.id(), notice);
    if (sandbox.wanted.on_notice) sandbox.wanted.on_notice(sandbox.name, notice);
  }
}

AgentEnd supervise(const Supervised& sandbox, const SignalQueue& signals,
                   std::optional<Interruptible>& setting_up) {
  const Engine& engine = sandbox.installation.engine();
  const Launch& wanted = sandbox.wanted;
  const AgentOptions& options = wanted.agent;
  Container& agent = sandbox.agent;
  if (wanted.upkeep) wanted.upkeep(agent.id(), {});
  std::optional<Attachment> streams;
  if (!options.detach) streams = attach(engine, agent.id(), options.interactive, options.terminal);
  // Asked for first, or a short-lived container could be gone before we ask.
  EngineResponse ending = engine.begin(
      "POST",
      agent.path() + "/wait?condition=" + (sandbox.removes_itself ? "removed" : "next-exit"));
  engine.post(agent.path() + "/start");
  if (options.keep) agent.keep();
  // From here on, signals are the agent's.
  setting_up.reset();
  Ending limits{.due = std::nullopt, .had_terminal = has_terminal()};
  if (options.timeout != 0)
    limits.due = std::chrono::steady_clock::now() + std::chrono::seconds(options.timeout);
  if (streams) {
    // Not earlier, since on a raw terminal Ctrl-C is no signal.
    Console console(std::move(*streams), options.interactive, options.terminal);
    const SignalForwarder forwarder(sandbox, signals, limits, &console);
    const std::jthread upkeep = keep_up(wanted.upkeep, agent);
    if (options.terminal) match_terminal_size(engine, agent.path());
    if (!console.relay()) return {kKilledBy + SIGPIPE, -1, "nobody read its output any more"};
  }
  if (limits.leaves_with) {
    inform("it is in quarantine, so it is kept, and weir goes on in the background");
    continue_in_background({}, *limits.leaves_with);
    limits.had_terminal = false;
  } else if (options.detach ||
             (options.interactive && options.terminal && user_detached(engine, agent, ending))) {
    continue_in_background(agent.id() + "\n", 0);
    limits.had_terminal = false;
  }
  std::optional<SignalForwarder> forwarder(std::in_place, sandbox, signals, limits, nullptr);
  const std::jthread upkeep = keep_up(wanted.upkeep, agent);
  const int exit_code = Json::parse(ending.await_body()).at("StatusCode");
  forwarder.reset();
  return account_for(sandbox, exit_code, limits.timed_out);
}

}  // namespace weir
