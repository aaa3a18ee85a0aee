#include "certs/resumption.hpp"

#include <algorithm>
#include <utility>

#include <openssl/ssl.h>

#include "base/bytes.hpp"
#include "base/wire_reader.hpp"

namespace weir {
namespace {

// A ticket is the time until which it may be used, and then the session in DER.
constexpr size_t kTimeWidth = 4;

struct Resumption {
  KeepTicket keep;
  std::time_t began;
  std::time_t offered_until;
};

int resumption_slot() {
  static const int kSlot = SSL_get_ex_new_index(
      0, nullptr, nullptr, nullptr, [](void*, void* held, CRYPTO_EX_DATA*, int, long, void*) {
        delete static_cast<Resumption*>(held);
      });
  return kSlot;
}

std::time_t verified_until(const SSL* session, const Resumption& resumption) {
  if (SSL_session_reused(session) == 1) return resumption.offered_until;
  std::time_t until = resumption.began + kMaxResumptionSeconds;
  const STACK_OF(X509)* chain = SSL_get0_verified_chain(session);
  for (int i = 0; i < sk_X509_num(chain); ++i) {
    std::tm expiry{};
    ASN1_TIME_to_tm(X509_get0_notAfter(sk_X509_value(chain, i)), &expiry);
    until = std::min(until, ::timegm(&expiry));
  }
  return until;
}

int on_new_session(SSL* session, SSL_SESSION* made) try {
  const auto* resumption = static_cast<Resumption*>(SSL_get_ex_data(session, resumption_slot()));
  const int size = i2d_SSL_SESSION(made, nullptr);
  // Only a full handshake shows that an origin asks for a client's certificate.
  const bool was_asked =
      SSL_get_sigalgs(session, -1, nullptr, nullptr, nullptr, nullptr, nullptr) > 0;
  if (resumption == nullptr || SSL_version(session) != TLS1_3_VERSION || was_asked || size <= 0 ||
      std::cmp_greater(size, kMaxTicketSize))
    return 0;
  std::string ticket;
  append_number(ticket, static_cast<size_t>(verified_until(session, *resumption)), kTimeWidth);
  ticket.resize(kTimeWidth + static_cast<size_t>(size));
  unsigned char* into = bytes_of(ticket) + kTimeWidth;
  i2d_SSL_SESSION(made, &into);
  resumption->keep(std::move(ticket));
  return 0;
} catch (const std::bad_alloc&) {
  // It must not pass through OpenSSL.
  return 0;
}

}  // namespace

void enable_resumption(SSL_CTX* context) {
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_CLIENT | SSL_SESS_CACHE_NO_INTERNAL);
  SSL_CTX_sess_set_new_cb(context, on_new_session);
}

void resume_with(SSL* session, std::string_view ticket, KeepTicket keep, std::time_t now) {
  WireReader reader(ticket);
  const std::time_t until = reader.number(kTimeWidth);
  if (now < until) {
    const std::string_view der = reader.bytes(reader.left());
    const unsigned char* bytes = bytes_of(der);
    SSL_SESSION* earlier = d2i_SSL_SESSION(nullptr, &bytes, static_cast<long>(der.size()));
    SSL_set_session(session, earlier);
    SSL_SESSION_free(earlier);
  }
  auto* resumption = new Resumption{std::move(keep), now, until};
  if (SSL_set_ex_data(session, resumption_slot(), resumption) != 1) delete resumption;
}

}  // namespace weir
