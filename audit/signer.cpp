#include "audit/signer.hpp"

#include <algorithm>
#include <array>

#include <openssl/core_names.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>

#include "base/bytes.hpp"
#include "base/text.hpp"

namespace weir {
namespace {

constexpr size_t kSignatureDigits = 32;
constexpr size_t kPreviousDigits = 16;
constexpr std::string_view kBeforePrevious = R"(,"previous":")";
constexpr std::string_view kBeforeSignature = R"(","seal":")";
constexpr std::string_view kAfterSignature = R"("}})";

EVP_MAC_CTX* new_mac(std::string_view key) {
  EVP_MAC* hmac = EVP_MAC_fetch(nullptr, "HMAC", nullptr);
  EVP_MAC_CTX* mac = hmac == nullptr ? nullptr : EVP_MAC_CTX_new(hmac);
  EVP_MAC_free(hmac);
  std::string digest = "SHA256";
  const std::array<OSSL_PARAM, 2> settings = {
      OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, digest.data(), 0),
      OSSL_PARAM_construct_end()};
  if (mac == nullptr || EVP_MAC_init(mac, bytes_of(key), key.size(), settings.data()) != 1) {
    throw std::runtime_error("OpenSSL has no HMAC-SHA256");
  }
  return mac;
}

}  // namespace

bool Signer::Link::follows(std::string_view earlier_signature) const {
  return previous == earlier_signature.substr(0, kPreviousDigits);
}

Signer::Signer(std::string_view key) : mac_(new_mac(key), EVP_MAC_CTX_free) {}

std::string Signer::digest(std::string_view text) {
  std::array<unsigned char, 32> bytes{};
  if (EVP_MAC_init(mac_.get(), nullptr, 0, nullptr) != 1 ||
      EVP_MAC_update(mac_.get(), bytes_of(text), text.size()) != 1 ||
      EVP_MAC_final(mac_.get(), bytes.data(), nullptr, bytes.size()) != 1) {
    throw std::bad_alloc();
  }
  return to_hex({reinterpret_cast<const char*>(bytes.data()), kSignatureDigits / 2});
}

void Signer::sign(std::string& out, size_t start, std::string& last_signature) {
  last_signature.resize(kPreviousDigits, '0');
  out.append(kBeforePrevious).append(last_signature).append(kBeforeSignature);
  last_signature = digest(std::string_view(out).substr(start));
  out.append(last_signature).append(kAfterSignature).append(1, '\n');
}

std::optional<Signer::Link> Signer::link_of(std::string_view line) {
  constexpr size_t kEnding =
      kPreviousDigits + kBeforeSignature.size() + kSignatureDigits + kAfterSignature.size();
  if (line.size() < kEnding || !line.ends_with(kAfterSignature)) return std::nullopt;
  line.remove_prefix(line.size() - kEnding);
  if (!line.substr(kPreviousDigits).starts_with(kBeforeSignature)) return std::nullopt;
  return Link{line.substr(0, kPreviousDigits),
              line.substr(kPreviousDigits + kBeforeSignature.size(), kSignatureDigits)};
}

bool Signer::is_just_a_link(std::string_view text) {
  const auto is_hex = [](char c) { return hex_value(c) >= 0; };
  const auto link = link_of(text);
  return link && std::string_view(text.begin(), link->previous.begin()) == kBeforePrevious &&
         std::ranges::all_of(link->previous, is_hex) &&
         std::ranges::all_of(link->signature, is_hex);
}

bool Signer::holds(std::string_view line) {
  const auto link = link_of(line);
  if (!link) return false;
  const std::string expected = digest({line.begin(), link->signature.begin()});
  return CRYPTO_memcmp(expected.data(), link->signature.data(), kSignatureDigits) == 0;
}

}  // namespace weir
