#include "certs/resumption.hpp"

#include <openssl/ssl.h>

#include "certs/tls_settings.hpp"
#include "net/tls_stream.hpp"
#include "tests/unit/support.hpp"

namespace weir {
namespace {

class TicketingOrigin {
 public:
  // Its certificate has so many seconds left.
  TicketingOrigin(std::time_t now, std::time_t left) {
    const std::time_t minted = now + left - (CertificateAuthority::kLeafDays * 86400L);
    const AuthorityPem pem = create_authority(minted);
    const CertificateAuthority authority(pem, minted);
    SSL_CTX_use_certificate(context_.get(), authority.mint(host("a.test"), minted).get());
    SSL_CTX_use_PrivateKey(context_.get(), authority.leaf_key());
    client_ = std::make_unique<TlsClient>(pem.certificate);
  }

  SSL_CTX* context() const { return context_.get(); }

  // Offers the newest ticket, as if at that time.
  bool resumes_at(std::time_t time) {
    SSL* accepting = SSL_new(context_.get());
    SSL_set_accept_state(accepting);
    SSL* connecting = client_->connect_to(host("a.test"), Alpn::http1);
    const auto keep = [this](std::string ticket) { ticket_ = std::move(ticket); };
    resume_with(connecting, std::exchange(ticket_, {}), keep, time);
    TlsStream server(accepting);
    TlsStream client(connecting);
    Buffer plain;
    for (int flight = 0; flight < 4; ++flight) {
      client.shake_hands();
      client.decrypt(plain);
      server.received().take_all(client.unsent());
      server.shake_hands();
      client.received().take_all(server.unsent());
    }
    REQUIRE(client.established());
    return SSL_session_reused(accepting) == 1;
  }

 private:
  Owned<SSL_CTX> context_{SSL_CTX_new(TLS_server_method())};
  std::unique_ptr<TlsClient> client_;
  std::string ticket_;
};

}  // namespace

TEST_CASE("new tickets do not put off the next look at an origin's certificate") {
  const std::time_t now = std::time(nullptr);
  TicketingOrigin origin(now, 86400);
  CHECK_FALSE(origin.resumes_at(now));
  CHECK(origin.resumes_at(now + 1));
  CHECK(origin.resumes_at(now + kMaxResumptionSeconds - 1));
  CHECK_FALSE(origin.resumes_at(now + kMaxResumptionSeconds));
  CHECK(origin.resumes_at(now + kMaxResumptionSeconds + 1));
}

TEST_CASE("a session is not resumed once the certificate behind it has expired") {
  const std::time_t now = std::time(nullptr);
  TicketingOrigin origin(now, 600);
  CHECK_FALSE(origin.resumes_at(now));
  CHECK(origin.resumes_at(now + 599));
  CHECK_FALSE(origin.resumes_at(now + 600));
}

TEST_CASE("TLS 1.2 is not resumed, and nor is a session in which a certificate was asked for") {
  const std::time_t now = std::time(nullptr);
  TicketingOrigin older(now, 86400);
  SSL_CTX_set_max_proto_version(older.context(), TLS1_2_VERSION);
  TicketingOrigin asking(now, 86400);
  SSL_CTX_set_verify(asking.context(), SSL_VERIFY_PEER, nullptr);
  constexpr unsigned char kRealm = 1;
  SSL_CTX_set_session_id_context(asking.context(), &kRealm, 1);
  for (TicketingOrigin* origin : {&older, &asking}) {
    CHECK_FALSE(origin->resumes_at(now));
    CHECK_FALSE(origin->resumes_at(now));
  }
}

}  // namespace weir
