#pragma once

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

namespace weir {

class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd() {
    if (fd_ >= 0) ::close(fd_);
  }

  // None if no descriptor is free.
  Fd copy() const { return Fd(::fcntl(fd_, F_DUPFD_CLOEXEC, 0)); }
  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

inline std::string error_text(int error) { return std::generic_category().message(error); }

// For set-up code, which may throw; the traffic path does not.
template <class Result>
Result check(Result result, const std::string& doing) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), "cannot " + doing);
  return result;
}

// Blocks, also on a descriptor that came to us non-blocking. False on an error, with errno set.
inline bool write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(fd, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR && errno != EAGAIN) return false;
    if (pollfd room{fd, POLLOUT, 0}; written < 0) ::poll(&room, 1, -1);
    if (written > 0) bytes.remove_prefix(static_cast<size_t>(written));
  }
  return true;
}

// Blocks until some bytes come, and appends them. False at the end of the input or on an error.
inline bool read_some(int fd, std::string& into) {
  constexpr size_t kMax = size_t{64} * 1024;
  const size_t before = into.size();
  into.resize(before + kMax);
  ssize_t count = ::read(fd, &into[before], kMax);
  while (count < 0 && (errno == EINTR || errno == EAGAIN)) {
    pollfd input{fd, POLLIN, 0};
    ::poll(&input, 1, -1);
    count = ::read(fd, &into[before], kMax);
  }
  into.resize(before + static_cast<size_t>(count > 0 ? count : 0));
  return count > 0;
}

// Takes the first line off the text, if it is whole, and gives it without its end.
inline std::optional<std::string> take_line(std::string& text) {
  const size_t end = text.find('\n');
  if (end == std::string::npos) return std::nullopt;
  std::string line = text.substr(0, end);
  text.erase(0, end + 1);
  return line;
}

// Blocks until a line has come, and gives it without its end. `unread` keeps what follows it.
inline std::optional<std::string> read_line(int fd, std::string& unread) {
  for (size_t searched = 0; unread.find('\n', searched) == std::string::npos;) {
    searched = unread.size();
    if (!read_some(fd, unread)) return std::nullopt;
  }
  return take_line(unread);
}

}  // namespace weir
