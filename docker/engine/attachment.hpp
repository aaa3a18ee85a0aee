#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "docker/engine/engine.hpp"

namespace weir {

// The standard streams of a process in a container.
class Attachment {
 public:
  // Gets STDOUT_FILENO or STDERR_FILENO, and the bytes.
  using Sink = std::function<void(int stream, std::string_view bytes)>;

  // With a terminal, the engine sends one stream and no frames.
  Attachment(EngineResponse hijacked, bool terminal);

  int fd() const { return socket_.get(); }
  void close_input() const;
  // Passes on what has already been read.
  void deliver(const Sink& sink);
  // Blocks for more, and passes it on. False at the end.
  bool receive(const Sink& sink);

  // For weir's own helpers. Both throw GaveUp, which starts with `failure`, if it stays silent.
  void send(std::string_view bytes, const std::string& failure) const;
  // The next line of standard output. If there is none, throws what the helper said on standard
  // error, after `failure`.
  std::string expect_line(const std::string& failure);
  // For when it is readable: takes in what has come. False at the end.
  bool collect();
  // The next line, if it has come whole and starts so.
  std::optional<std::string> take_line(std::string_view start);

 private:
  Sink keeper();
  void await_helper(short events, const std::string& failure) const;

  Fd socket_;
  bool terminal_;
  std::string unread_;
  std::string output_;
  std::string errors_;
};

}  // namespace weir
