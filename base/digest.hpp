#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include <openssl/types.h>

namespace weir {

std::string sha256_hex(std::string_view bytes);
// For bytes that come in pieces.
class Digest {
 public:
  enum class Kind : uint8_t { sha256, sha1, sha512 };
  explicit Digest(Kind kind = Kind::sha256);
  void add(std::string_view bytes);
  std::string hex();

 private:
  std::shared_ptr<EVP_MD_CTX> context_;
};

// So many bytes that nobody can guess, in hexadecimal.
std::string random_hex(size_t count);

// HMAC-SHA256.
std::string keyed_digest(std::string_view key, std::string_view text);

}  // namespace weir
