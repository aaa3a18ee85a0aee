#include "certs/tls_settings.hpp"

#include <array>
#include <utility>

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "base/bytes.hpp"
#include "base/text.hpp"
#include "certs/resumption.hpp"
#include "certs/roots.hpp"

namespace weir {
namespace {

constexpr std::string_view kHttp2First = "\x02h2\x08http/1.1";
constexpr std::string_view kHttp1First = "\x08http/1.1\x02h2";
constexpr std::string_view kHttp1Only = "\x08http/1.1";

Owned<SSL_CTX> new_context(const SSL_METHOD* method) {
  Owned<SSL_CTX> context(SSL_CTX_new(method));
  if (!context) throw std::runtime_error("OpenSSL cannot be set up");
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
  SSL_CTX_set_mode(context.get(), SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
  SSL_CTX_set_ciphersuites(
      context.get(), "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256");
  return context;
}

template <const std::string_view& Ours>
int choose_protocol(SSL* /*session*/, const unsigned char** chosen, unsigned char* chosen_size,
                    const unsigned char* offered, unsigned offered_size, void* /*user*/) {
  const int found = SSL_select_next_proto(const_cast<unsigned char**>(chosen), chosen_size,
                                          bytes_of(Ours), Ours.size(), offered, offered_size);
  return found == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

Owned<SSL_CTX> server_context(SSL_CTX_alpn_select_cb_func choose) {
  Owned<SSL_CTX> context = new_context(TLS_server_method());
  SSL_CTX_set_options(context.get(), SSL_OP_CIPHER_SERVER_PREFERENCE);
  SSL_CTX_set_num_tickets(context.get(), 0);
  SSL_CTX_set_alpn_select_cb(context.get(), choose, nullptr);
  return context;
}

Owned<X509> certificate_of(std::string_view der) {
  const unsigned char* bytes = bytes_of(der);
  return Owned<X509>(d2i_X509(nullptr, &bytes, static_cast<long>(der.size())));
}

SSL* kept_if(bool ok, SSL* session) {
  if (ok) return session;
  SSL_free(session);
  ERR_clear_error();
  return nullptr;
}

}  // namespace

TlsSettings::TlsSettings(const AuthorityPem& authority, std::string_view roots)
    : authority_(authority, std::time(nullptr)),
      toward_clients_(server_context(choose_protocol<kHttp2First>)),
      toward_clients_http1_(server_context(choose_protocol<kHttp1First>)),
      toward_origins_(roots) {}

ListenerCertificate::ListenerCertificate(std::string_view chain, std::string_view key)
    : context_(server_context(choose_protocol<kHttp1Only>)) {
  bool has_leaf = false;
  for (const std::string& der : certificates_in(chain)) {
    const Owned<X509> certificate = certificate_of(der);
    if (!certificate) throw InputError("a certificate is damaged");
    if (std::exchange(has_leaf, true)) {
      SSL_CTX_add1_chain_cert(context_.get(), certificate.get());
    } else {
      SSL_CTX_use_certificate(context_.get(), certificate.get());
    }
  }
  const Owned<BIO> text(BIO_new_mem_buf(key.data(), static_cast<int>(key.size())));
  std::string no_passphrase;
  const Owned<EVP_PKEY> secret(
      PEM_read_bio_PrivateKey(text.get(), nullptr, nullptr, no_passphrase.data()));
  const bool fits = secret && SSL_CTX_use_PrivateKey(context_.get(), secret.get()) == 1 &&
                    SSL_CTX_check_private_key(context_.get()) == 1;
  ERR_clear_error();
  if (!has_leaf) throw InputError("there is no PEM certificate");
  if (!secret) throw InputError("there is no PEM key, or it has a passphrase");
  if (!fits) throw InputError("the key is not that of the first certificate");
}

SSL* ListenerCertificate::accept() const {
  SSL* session = SSL_new(context_.get());
  if (session != nullptr) SSL_set_accept_state(session);
  return session;
}

TlsClient::TlsClient(std::string_view roots) : context_(new_context(TLS_client_method())) {
  SSL_CTX_set_verify(context_.get(), SSL_VERIFY_PEER, nullptr);
  enable_resumption(context_.get());
  X509_STORE* store = SSL_CTX_get_cert_store(context_.get());
  // What an admin names as trusted need not be self-signed.
  X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
  for (const std::string& der : certificates_in(roots)) {
    if (const Owned<X509> root = certificate_of(der)) X509_STORE_add_cert(store, root.get());
  }
  ERR_clear_error();
}

SSL* TlsSettings::accept_as(const Host& host, Alpn alpn, LeafCache& leaves) const {
  X509* leaf = leaves.leaf_for(host, std::time(nullptr));
  SSL* session = SSL_new((alpn == Alpn::http1 ? toward_clients_http1_ : toward_clients_).get());
  if (session != nullptr) SSL_set_accept_state(session);
  return kept_if(leaf != nullptr && session != nullptr &&
                     SSL_use_cert_and_key(session, leaf, authority_.leaf_key(), nullptr, 1) == 1,
                 session);
}

SSL* TlsClient::connect_to(const Host& host, Alpn alpn) const {
  SSL* session = SSL_new(context_.get());
  if (session == nullptr) return kept_if(false, session);
  SSL_set_connect_state(session);
  X509_VERIFY_PARAM* expected = SSL_get0_param(session);
  X509_VERIFY_PARAM_set_hostflags(expected, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  const char* name = host.text().c_str();
  const bool named = host.address() ? X509_VERIFY_PARAM_set1_ip_asc(expected, name) == 1
                                    : X509_VERIFY_PARAM_set1_host(expected, name, 0) == 1 &&
                                          SSL_set_tlsext_host_name(session, name) == 1;
  // OpenSSL lets no wildcard stand for a name with an underscore, but does match it literally.
  const std::string_view parent = std::string_view(host.text()).substr(host.text().find('.') + 1);
  if (host.text().find('_') != std::string::npos && parent.find('.') != std::string_view::npos)
    X509_VERIFY_PARAM_add1_host(expected, ("*." + std::string(parent)).c_str(), 0);
  const std::string_view offered = alpn == Alpn::http1 ? kHttp1Only : kHttp2First;
  return kept_if(named && SSL_set_alpn_protos(session, bytes_of(offered),
                                              static_cast<unsigned>(offered.size())) == 0,
                 session);
}

}  // namespace weir
