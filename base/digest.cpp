#include "base/digest.hpp"

#include <array>

#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include "base/bytes.hpp"
#include "base/text.hpp"

namespace weir {

std::string sha256_hex(std::string_view bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(bytes_of(bytes), bytes.size(), bytes_of(digest));
  return to_hex(digest);
}

Digest::Digest(Kind kind) : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  constexpr std::array kByKind = {EVP_sha256, EVP_sha1, EVP_sha512};
  if (!context_ || EVP_DigestInit(context_.get(), kByKind.at(static_cast<size_t>(kind))()) != 1)
    throw std::bad_alloc();
}

void Digest::add(std::string_view bytes) {
  EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size());
}

std::string Digest::hex() {
  std::string digest(static_cast<size_t>(EVP_MD_CTX_get_size(context_.get())), '\0');
  EVP_DigestFinal_ex(context_.get(), bytes_of(digest), nullptr);
  return to_hex(digest);
}

std::string random_hex(size_t count) {
  std::string bytes(count, '\0');
  if (RAND_bytes(reinterpret_cast<unsigned char*>(bytes.data()), static_cast<int>(count)) != 1)
    throw std::runtime_error("there are no random bytes");
  return to_hex(bytes);
}

std::string keyed_digest(std::string_view key, std::string_view text) {
  std::string digest(32, '\0');
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), bytes_of(text), text.size(),
           bytes_of(digest), nullptr) == nullptr) {
    throw std::bad_alloc();
  }
  return digest;
}

}  // namespace weir
