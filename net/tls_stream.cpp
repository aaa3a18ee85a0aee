#include "net/tls_stream.hpp"

#include <algorithm>

#include <openssl/err.h>
#include <openssl/ssl.h>

namespace weir {
namespace {

// A peer can draw replies, such as alerts, that it never reads.
constexpr size_t kMaxUnsent = size_t{4} << 20;

TlsStream& stream_of(BIO* bio) { return *static_cast<TlsStream*>(BIO_get_data(bio)); }

int read_received(BIO* bio, char* into, size_t most, size_t* count) {
  Buffer& received = stream_of(bio).received();
  BIO_clear_retry_flags(bio);
  *count = received.view().copy(into, most);
  received.consume(*count);
  if (*count == 0) BIO_set_retry_read(bio);
  return *count > 0 ? 1 : 0;
}

int queue_unsent(BIO* bio, const char* bytes, size_t size, size_t* count) {
  stream_of(bio).unsent().append({bytes, size});
  *count = size;
  return 1;
}

const BIO_METHOD* buffer_method() {
  static const BIO_METHOD* const kMethod = [] {
    BIO_METHOD* method = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "weir");
    BIO_meth_set_read_ex(method, read_received);
    BIO_meth_set_write_ex(method, queue_unsent);
    BIO_meth_set_ctrl(method, [](BIO*, int command, long, void*) -> long {
      return command == BIO_CTRL_FLUSH ? 1 : 0;
    });
    return method;
  }();
  return kMethod;
}

}  // namespace

TlsStream::TlsStream(SSL* session) : session_(session) {
  BIO* bio = BIO_new(buffer_method());
  if (session == nullptr || bio == nullptr) throw std::bad_alloc();
  BIO_set_data(bio, this);
  SSL_set_bio(session_, bio, bio);
}

TlsStream::~TlsStream() { SSL_free(session_); }

void TlsStream::note_result(int result) {
  if (result > 0) return;
  const int error = SSL_get_error(session_, result);
  if (error == SSL_ERROR_WANT_READ) return;
  if (error == SSL_ERROR_ZERO_RETURN) {
    received_close_notify_ = true;
    return;
  }
  const char* reason = distrusts_peer()
                           ? X509_verify_cert_error_string(SSL_get_verify_result(session_))
                           : ERR_reason_error_string(ERR_peek_error());
  failure_ = reason != nullptr ? reason : "TLS failed";
  // The queue belongs to the thread, and what is left in it would fail the next connection.
  ERR_clear_error();
}

void TlsStream::shake_hands() {
  if (established_ || failed() || received_close_notify_) return;
  const int result = SSL_do_handshake(session_);
  established_ = result == 1;
  note_result(result);
  ERR_clear_error();
}

void TlsStream::decrypt(Buffer& plain) {
  // A read's worth of the smallest records would take milliseconds.
  constexpr int kMaxRecords = 64;
  const size_t unsent_before = unsent_.size();
  for (int records = 0;
       records < kMaxRecords && established_ && has_backlog() && plain.size() < Buffer::kReadSize;
       ++records) {
    const std::span<char> room = plain.prepare(Buffer::kReadSize - plain.size());
    size_t count = 0;
    const int result = SSL_read_ex(session_, room.data(), room.size(), &count);
    plain.commit(count);
    note_result(result);
    if (result <= 0) break;
  }
  if (unsent_.size() > std::max(unsent_before, kMaxUnsent)) failure_ = "the peer does not read";
}

void TlsStream::encrypt(Buffer& plain) { plain.consume(encrypt(plain.view())); }

size_t TlsStream::encrypt(std::string_view plain) {
  if (!established_ || failed() || plain.empty()) return 0;
  size_t count = 0;
  note_result(SSL_write_ex(session_, plain.data(), plain.size(), &count));
  return count;
}

void TlsStream::send_close_notify() {
  if (established_ && !failed() && SSL_shutdown(session_) < 0) ERR_clear_error();
}

bool TlsStream::has_backlog() const {
  return !failed() && !received_close_notify_ && (!received_.empty() || SSL_pending(session_) > 0);
}

bool TlsStream::inside_record() const {
  return std::string_view(SSL_rstate_string(session_)) == "RB";
}

bool TlsStream::distrusts_peer() const { return SSL_get_verify_result(session_) != X509_V_OK; }

bool TlsStream::lacks_issuer() const {
  switch (SSL_get_verify_result(session_)) {
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT:
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY:
    case X509_V_ERR_UNABLE_TO_VERIFY_LEAF_SIGNATURE:
    case X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT:
    case X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN: return true;
    default: return false;
  }
}

// A server lists signature algorithms only in its CertificateRequest.
bool TlsStream::was_asked_for_certificate() const {
  return SSL_get_sigalgs(session_, -1, nullptr, nullptr, nullptr, nullptr, nullptr) > 0;
}

bool TlsStream::negotiated() const {
  return established_ || SSL_get_pending_cipher(session_) != nullptr;
}

bool TlsStream::speaks_http2() const {
  const unsigned char* name = nullptr;
  unsigned size = 0;
  SSL_get0_alpn_selected(session_, &name, &size);
  return std::string_view(reinterpret_cast<const char*>(name), size) == "h2";
}

}  // namespace weir
