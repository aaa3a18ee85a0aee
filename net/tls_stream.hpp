#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <openssl/types.h>

#include "base/buffer.hpp"

namespace weir {

// TLS between two pairs of buffers. It knows no socket: one read can then bring many records, and
// one write take many, and an idle connection holds no buffer.
class TlsStream {
 public:
  // Takes over a session that has been set to accept or to connect.
  explicit TlsStream(SSL* session);
  TlsStream(const TlsStream&) = delete;
  TlsStream& operator=(const TlsStream&) = delete;
  ~TlsStream();

  Buffer& received() { return received_; }
  Buffer& unsent() { return unsent_; }

  void shake_hands();
  // Decrypts until `plain` holds a read's worth, or many records have been read.
  void decrypt(Buffer& plain);
  // Takes all of `plain`, once the handshake is over.
  void encrypt(Buffer& plain);
  // The same without a buffer. Gives how many bytes it took.
  size_t encrypt(std::string_view plain);
  void send_close_notify();

  bool established() const { return established_; }
  // Whether decrypt() may give more without any more being received.
  bool has_backlog() const;
  bool inside_record() const;
  bool received_close_notify() const { return received_close_notify_; }
  bool failed() const { return !failure_.empty(); }
  const std::string& failure() const { return failure_; }
  // Whether the failure lies in the peer's certificate.
  bool distrusts_peer() const;
  // Whether its chain ends at no trusted root.
  bool lacks_issuer() const;
  // For a client.
  bool was_asked_for_certificate() const;
  // Whether the two sides agreed on a cipher, after which the server shows its certificate.
  bool negotiated() const;
  bool speaks_http2() const;

 private:
  void note_result(int result);

  SSL* session_;
  Buffer received_;
  Buffer unsent_;
  std::string failure_;
  bool established_ = false;
  bool received_close_notify_ = false;
};

}  // namespace weir
