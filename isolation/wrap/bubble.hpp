#pragma once

#include "isolation/control_client.hpp"
#include "isolation/namespace.hpp"
#include "isolation/wrap/file_view.hpp"
#include "isolation/wrap/init.hpp"
#include "isolation/wrap/own_terminal.hpp"
#include "isolation/wrap/stream_relay.hpp"
#include "net/signals.hpp"

namespace weir {

// A sandbox on this machine, with no engine. A user namespace owns its network namespace, and
// bubblewrap puts the program in another below that, where it has no right over the network.
class Bubble {
 public:
  // Returns once the network is isolated. Make it while there is one thread.
  explicit Bubble(const FileView& view);
  Bubble(const Bubble&) = delete;
  Bubble& operator=(const Bubble&) = delete;
  ~Bubble();

  IsolatedNamespace take_network() { return std::move(network_); }
  bool has_terminal() const { return terminal_.has_value(); }
  // Passes signals on, and gives the program's status.
  // `holder` is read whenever the gateway has something to say.
  int run(WrappedProgram program, const SignalQueue& signals, ControlClient& holder);
  // Stops every process of the sandbox, or lets them go on.
  void set_frozen(bool is_frozen);
  // For a program that SIGINT has ended. If the user sent that, weir dies of it too, and so does
  // the script or loop that runs it.
  void end_as_interrupted() const;

 private:
  enum class Interruption : uint8_t { none, signalled, typed };

  [[noreturn]] void become_bubblewrap(const FileView& view, int channel) const;
  void receive_network();
  void pass_on(int signal);
  void stop_too();
  int await_end();

  std::optional<OwnTerminal> terminal_;
  StreamRelay streams_;
  Fd channel_;
  pid_t child_ = 0;
  bool is_frozen_ = false;
  Interruption interruption_ = Interruption::none;
  IsolatedNamespace network_;
};

}  // namespace weir
