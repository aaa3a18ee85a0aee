#pragma once

#include <ctime>
#include <functional>
#include <string>
#include <string_view>

#include "certs/openssl.hpp"

namespace weir {

// A resumed session shows no certificate. So it is resumed only for this long after one was
// verified, however many tickets have followed, and never once any of that chain has expired.
inline constexpr std::time_t kMaxResumptionSeconds = 3600;
// With the origin's certificate, which it holds.
inline constexpr size_t kMaxTicketSize = size_t{8} * 1024;

// Called on whichever thread reads the connection.
using KeepTicket = std::function<void(std::string ticket)>;

// For a context of clients, before it makes any.
void enable_resumption(SSL_CTX* context);

// Before the handshake. It offers `ticket`, unless that is empty or too old, and gives `keep` those
// that the origin sends. A ticket is for TLS 1.3 with a fresh key exchange, and for one use. The
// caller must offer it only to the name that gave it.
void resume_with(SSL* session, std::string_view ticket, KeepTicket keep, std::time_t now);

}  // namespace weir
