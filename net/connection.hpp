#pragma once

#include <sys/types.h>

#include <atomic>

#include "base/buffer.hpp"
#include "base/fd.hpp"
#include "net/event_loop.hpp"
#include "net/tls_stream.hpp"

namespace weir {

// For a peer that takes none of what waits for it.
inline constexpr auto kStallLimit = std::chrono::minutes(15);
// At a stop, for a request that is already on its way over an idle connection.
inline constexpr auto kLastCallLimit = std::chrono::milliseconds(500);

// A non-blocking stream socket with its two buffers. Whatever cannot be done now wakes the owning
// task when it can.
class Connection {
 public:
  // With this much unsent, whoever feeds the connection stops reading from its own source.
  static constexpr size_t kCongested = size_t{16} * 1024;

  // It keeps `claim` until it closes, through whichever tasks it passes.
  Connection(Task& owner, Fd fd, std::shared_ptr<const void> permit = {})
      : permit_(std::move(permit)), fd_(std::move(fd)), readiness_(owner, fd_.get()) {}
  // Hands the connection to another task.
  Connection(Task& owner, Connection&& other) : Connection(std::move(other)) {
    readiness_.set_owner(owner);
  }
  Connection(Connection&&) noexcept = default;

  void replace_permit(std::shared_ptr<const void> permit) { permit_ = std::move(permit); }
  void keep(std::shared_ptr<const void> permit) { second_permit_ = std::move(permit); }

  Buffer& in() { return in_; }
  Buffer& out() { return out_; }
  size_t unsent() const {
    return out_.size() + (tls_ ? tls_->unsent().size() : 0) +
           (wrapper_ ? wrapper_->unsent().size() : 0);
  }
  bool may_have_input() const {
    return readiness_.readable() || (wrapper_ && wrapper_->has_backlog());
  }
  bool congested() const { return unsent() >= kCongested; }
  // Nothing has arrived, as far as is known, that in() has not been given and taken.
  bool is_quiet() const {
    return in_.empty() && !input_ended_ && !may_have_input() && !(tls_ && tls_->has_backlog());
  }

  // For a new connection to or from a proxy that speaks TLS. All the rest, start_tls() too, happens
  // inside that, whose handshake fill() moves on. Takes over the session. It cannot be spliced.
  void wrap_in_tls(SSL* session) { wrapper_ = std::make_unique<TlsStream>(session); }
  bool is_wrapped() const { return wrapper_ != nullptr; }
  const TlsStream* wrapper() const { return wrapper_.get(); }

  // From here on, in() and out() hold plain text. What they hold now counts as bytes on the wire.
  // Takes over the session.
  void start_tls(SSL* session);
  // Moves the handshake on. False while that is being done on another thread: nothing of the
  // connection may then be used until the owner's next step.
  [[nodiscard]] bool shake_hands();
  // Null for a plain connection.
  const TlsStream* tls() const { return tls_.get(); }

  // Reads once, unless in() is full. True if bytes came or the input ended.
  bool fill();
  // Like appending to out(), but a large piece is encrypted at once, which saves a copy.
  void queue(std::string_view bytes);
  // Writes what it can of out(). True if any was written or dropped.
  bool flush();
  // Move bytes to and from a pipe inside the kernel; they return how many. Bytes that cannot be
  // spliced arrive in in().
  size_t splice_into(int pipe, size_t most);
  size_t splice_from(int pipe, size_t count);

  // No more will arrive. read_failed() tells a reset from a clean end.
  bool input_ended() const { return input_ended_; }
  bool read_failed() const { return read_failed_; }
  // Once true, whatever is put in out() is dropped.
  bool write_failed() const { return write_failed_; }

  // Sends the end of the stream; reading goes on. Call it again while any bytes are unsent.
  void close_output();
  // Makes closing a reset, so that the peer cannot take a cut stream for a whole one.
  void reset_on_close();

  // In the whole process.
  static size_t count() { return Counted::count; }

  int fd() const { return fd_.get(); }
  Readiness& readiness() { return readiness_; }

 private:
  struct Counted {
    static inline std::atomic<size_t> count = 0;
    Counted() { count.fetch_add(1, std::memory_order_relaxed); }
    Counted(Counted&& /*other*/) noexcept : Counted() {}
    ~Counted() { count.fetch_sub(1, std::memory_order_relaxed); }
  };

  // Reading leaves those to flush(), whose caller must learn that there is room again.
  bool has_unsent_records() const { return unsent() > out_.size(); }
  size_t read_socket(Buffer& into);
  bool write_socket(Buffer& from, int flags = 0);
  void end_input(bool has_failed);
  // These two pass through the wrapper.
  size_t receive(Buffer& into);
  bool send(Buffer& from, int flags = 0);
  bool fill_through_tls();
  size_t after_read(ssize_t result);
  size_t after_write(ssize_t result);

  std::shared_ptr<const void> permit_;
  std::shared_ptr<const void> second_permit_;
  Fd fd_;
  [[no_unique_address]] Counted counted_;
  Readiness readiness_;
  Buffer in_;
  Buffer out_;
  std::shared_ptr<TlsStream> tls_;  // shared with an offloaded handshake
  std::unique_ptr<TlsStream> wrapper_;
  bool wire_ended_ = false;    // the wrapper may still have records to decrypt
  bool socket_ended_ = false;  // under TLS, there may still be records to decrypt
  bool input_ended_ = false;
  bool read_failed_ = false;
  bool write_failed_ = false;
  bool sent_close_notify_ = false;
  bool closed_wrapper_ = false;
  bool output_closed_ = false;
};

}  // namespace weir
