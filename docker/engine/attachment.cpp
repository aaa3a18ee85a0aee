#include "docker/engine/attachment.hpp"

#include <sys/socket.h>

#include "base/text.hpp"
#include "base/wire_reader.hpp"

namespace weir {

Attachment::Attachment(EngineResponse hijacked, bool terminal)
    : socket_(std::move(hijacked.socket)),
      terminal_(terminal),
      unread_(std::move(hijacked.unread)) {}

void Attachment::close_input() const { ::shutdown(fd(), SHUT_WR); }

void Attachment::deliver(const Sink& sink) {
  if (terminal_) {
    sink(STDOUT_FILENO, std::exchange(unread_, {}));
    return;
  }
  // A frame is the stream's number, three zeros, and counted bytes.
  size_t left = unread_.size();
  for (WireReader frames(unread_); !frames.at_end();) {
    const uint32_t stream = frames.number(4) >> 24;
    const std::string_view bytes = frames.counted(4);
    if (!frames.ok()) break;
    sink(stream == 1 ? STDOUT_FILENO : STDERR_FILENO, bytes);
    left = frames.left();
  }
  unread_.erase(0, unread_.size() - left);
}

bool Attachment::receive(const Sink& sink) {
  const bool more = read_some(fd(), unread_);
  deliver(sink);
  return more;
}

void Attachment::await_helper(short events, const std::string& failure) const {
  if (!wait_for(fd(), events, silence_limit()))
    throw GaveUp(failure + ": " + silence_complaint("its container"));
}

void Attachment::send(std::string_view bytes, const std::string& failure) const {
  // A helper that has ended has said why, which expect_line finds.
  send_all(fd(), bytes, [&] { await_helper(POLLOUT, failure); });
}

Attachment::Sink Attachment::keeper() {
  return [this](int stream, std::string_view bytes) {
    (stream == STDOUT_FILENO ? output_ : errors_) += bytes;
  };
}

bool Attachment::collect() { return receive(keeper()); }

std::optional<std::string> Attachment::take_line(std::string_view start) {
  return output_.starts_with(start) ? weir::take_line(output_) : std::nullopt;
}

std::string Attachment::expect_line(const std::string& failure) {
  deliver(keeper());
  while (output_.find('\n') == std::string::npos) {
    await_helper(POLLIN, failure);
    if (collect()) continue;
    std::string_view said = trim(errors_);
    if (said.starts_with("weir: ")) take_until(said, ' ');
    throw std::runtime_error(failure + ": " + std::string(said.empty() ? "it just ended" : said));
  }
  return *take_line({});
}

}  // namespace weir
