#pragma once

#include "certs/leaf_cache.hpp"

namespace weir {

// The protocols to offer an origin, or to prefer with a client.
enum class Alpn : uint8_t { http2_first, http1 };

// Verifies servers against `roots`, which is PEM. Safe on any thread. The caller owns the session,
// which is null if it cannot be made.
class TlsClient {
 public:
  explicit TlsClient(std::string_view roots);
  SSL* connect_to(const Host& host, Alpn alpn) const;

 private:
  Owned<SSL_CTX> context_;
};

// The certificate that the proxy's listener shows. Safe on any thread.
class ListenerCertificate {
 public:
  // The chain and the key are PEM. Throws InputError.
  ListenerCertificate(std::string_view chain, std::string_view key);
  SSL* accept() const;

 private:
  Owned<SSL_CTX> context_;
};

// How the gateway speaks TLS on each side. Safe on any thread. The caller owns the sessions, which
// are null if they cannot be made.
class TlsSettings {
 public:
  // Origins are verified against `roots`, which is PEM.
  TlsSettings(const AuthorityPem& authority, std::string_view roots);

  const CertificateAuthority& authority() const { return authority_; }
  SSL* accept_as(const Host& host, Alpn alpn, LeafCache& leaves) const;
  SSL* connect_to(const Host& host, Alpn alpn) const {
    return toward_origins_.connect_to(host, alpn);
  }

 private:
  CertificateAuthority authority_;
  Owned<SSL_CTX> toward_clients_;
  Owned<SSL_CTX> toward_clients_http1_;
  TlsClient toward_origins_;
};

}  // namespace weir
