#pragma once

#include <sys/socket.h>

#include <optional>
#include <string>

#include "base/raw_terminal.hpp"
#include "docker/engine/attachment.hpp"

namespace weir {

// Joins this process's standard streams to a container's, as `docker run` does.
class Console {
 public:
  Console(Attachment attachment, bool input, bool terminal);

  // Returns when the container's output ends, or with false when nobody reads ours any more.
  bool relay();
  // From another thread: has relay() return.
  void let_go() const { ::shutdown(attachment_.fd(), SHUT_RD); }

 private:
  void send_input();

  Attachment attachment_;
  Attachment::Sink print_;
  bool reading_input_;
  bool terminal_;
  bool output_broken_ = false;
  std::string unsent_;
  std::optional<RawTerminal> raw_;
};

// For what has just ended, and so cannot be signalled or resized, and need not be.
void post_if_running(const Engine& engine, const std::string& path);
// `path` is a container's or an exec's.
void match_terminal_size(const Engine& engine, const std::string& path);

}  // namespace weir
