#include "net/connection.hpp"

#include <fcntl.h>
#include <sys/socket.h>

namespace weir {

size_t Connection::after_read(ssize_t result) {
  if (result > 0) return static_cast<size_t>(result);
  if (result < 0 && errno == EAGAIN) {
    readiness_.await_read();
  } else {
    wire_ended_ = true;
    // A failed write takes the socket's error with it, and the read then sees a clean end.
    const bool has_failed = result < 0 || write_failed_;
    if (!wrapper_ || has_failed) end_input(has_failed);
  }
  return 0;
}

void Connection::end_input(bool has_failed) {
  socket_ended_ = true;
  input_ended_ = !tls_;
  read_failed_ = read_failed_ || has_failed;
}

size_t Connection::after_write(ssize_t result) {
  if (result >= 0) return static_cast<size_t>(result);
  if (errno == EAGAIN) {
    readiness_.await_write();
  } else {
    write_failed_ = true;
  }
  return 0;
}

void Connection::start_tls(SSL* session) {
  tls_ = std::make_shared<TlsStream>(session);
  tls_->received().append(in_.view());
  tls_->unsent().append(out_.view());
  in_.clear();
  out_.clear();
  input_ended_ = false;
}

bool Connection::shake_hands() {
  // A handshake's steps take milliseconds, and OpenSSL cannot cut them up.
  EventLoop& loop = readiness_.owner().loop();
  receive(tls_->received());
  if (loop.wants_offload() && !tls_->established() && tls_->has_backlog()) {
    loop.offload([tls = tls_] { tls->shake_hands(); });
    readiness_.owner().wake();
    return false;
  }
  if (!tls_->established()) tls_->shake_hands();
  send(tls_->unsent());
  if (!tls_->established() && (tls_->failed() || tls_->received_close_notify() || socket_ended_))
    input_ended_ = true;
  return true;
}

size_t Connection::receive(Buffer& into) {
  if (!wrapper_) return read_socket(into);
  if (socket_ended_ || into.size() >= Buffer::kReadSize) return 0;
  const size_t before = into.size();
  const bool had_backlog = has_unsent_records();
  read_socket(wrapper_->received());
  wrapper_->shake_hands();
  wrapper_->decrypt(into);
  if (!had_backlog) write_socket(wrapper_->unsent());
  const bool has_backlog = wrapper_->has_backlog();
  if (!has_backlog && (wrapper_->failed() || wrapper_->received_close_notify() || wire_ended_)) {
    end_input(wrapper_->failed() || wrapper_->inside_record());
  } else if (may_have_input()) {
    // In the wrapper, or in a socket that it was too full to read.
    readiness_.owner().wake();
  }
  return into.size() - before;
}

size_t Connection::read_socket(Buffer& into) {
  if (wire_ended_ || !readiness_.readable() || into.size() >= Buffer::kReadSize) return 0;
  const std::span<char> room = into.prepare(Buffer::kReadSize - into.size());
  const size_t count = after_read(::recv(fd(), room.data(), room.size(), MSG_DONTWAIT));
  into.commit(count);
  if (count == room.size() || (count > 0 && readiness_.hung_up())) {
    readiness_.owner().wake();
  } else if (count > 0) {
    // A short read emptied the socket, so there is no need to ask again.
    readiness_.await_read();
  }
  return count;
}

bool Connection::fill() {
  if (input_ended_ || in_.size() >= Buffer::kReadSize) return false;
  if (tls_) return fill_through_tls();
  return receive(in_) > 0 || input_ended_;
}

bool Connection::fill_through_tls() {
  const size_t before = in_.size();
  const bool had_backlog = has_unsent_records();
  receive(tls_->received());
  tls_->decrypt(in_);
  if (!had_backlog) send(tls_->unsent());
  if (tls_->failed() || tls_->received_close_notify()) {
    input_ended_ = true;
    read_failed_ = tls_->failed();
  } else if (tls_->has_backlog() || (!socket_ended_ && may_have_input())) {
    readiness_.owner().wake();
  } else if (socket_ended_) {
    // Many servers close without close_notify. Between records, that counts as a clean end.
    input_ended_ = true;
    read_failed_ = read_failed_ || tls_->inside_record();
  }
  return in_.size() > before || input_ended_;
}

bool Connection::send(Buffer& from, int flags) {
  if (!wrapper_) return write_socket(from, flags);
  wrapper_->encrypt(from);
  const bool sent = write_socket(wrapper_->unsent(), flags);
  write_failed_ = write_failed_ || wrapper_->failed();
  return (write_failed_ && write_socket(from)) || sent;
}

bool Connection::write_socket(Buffer& from, int flags) {
  const size_t before = from.size();
  while (!from.empty() && !write_failed_ && readiness_.writable()) {
    const std::string_view bytes = from.view();
    from.consume(
        after_write(::send(fd(), bytes.data(), bytes.size(), flags | MSG_DONTWAIT | MSG_NOSIGNAL)));
  }
  if (write_failed_) from.clear();
  return from.size() < before;
}

void Connection::queue(std::string_view bytes) {
  // A smaller one may yet share its record with what follows.
  constexpr size_t kWholeRecord = size_t{16} * 1024;
  if (tls_ && out_.empty() && bytes.size() >= kWholeRecord)
    bytes.remove_prefix(tls_->encrypt(bytes));
  out_.append(bytes);
}

bool Connection::flush() {
  if (!tls_) return send(out_);
  tls_->encrypt(out_);
  const bool sent = send(tls_->unsent());
  write_failed_ = write_failed_ || tls_->failed();
  return (write_failed_ && send(out_)) || sent;
}

size_t Connection::splice_into(int pipe, size_t most) {
  if (input_ended_ || !readiness_.readable()) return 0;
  const ssize_t result = ::splice(fd(), nullptr, pipe, nullptr, most, SPLICE_F_NONBLOCK);
  if (result == 0 || (result < 0 && errno == EAGAIN)) {
    // splice says the same at TCP's urgent mark, which only a plain read steps over.
    fill();
    return 0;
  }
  const size_t count = after_read(result);
  // Also gives other tasks their turn, if more is waiting already.
  if (count > 0) readiness_.await_read();

  return count;
}

size_t Connection::splice_from(int pipe, size_t count) {
  size_t moved = 0;
  while (moved < count && !write_failed_ && readiness_.writable()) {
    moved += after_write(::splice(pipe, nullptr, fd(), nullptr, count - moved, SPLICE_F_NONBLOCK));
  }
  return moved;
}

void Connection::close_output() {
  // The last bytes and the end can share a packet.
  if (!tls_) send(out_, MSG_MORE);
  if (tls_ && out_.empty() && !std::exchange(sent_close_notify_, true)) {
    tls_->send_close_notify();
    flush();
  }
  if (wrapper_ && out_.empty() && !std::exchange(closed_wrapper_, true)) {
    wrapper_->send_close_notify();
    flush();
  }
  if (unsent() == 0 && !std::exchange(output_closed_, true)) ::shutdown(fd(), SHUT_WR);
}

void Connection::reset_on_close() {
  const linger at_once{1, 0};
  ::setsockopt(fd(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

}  // namespace weir
