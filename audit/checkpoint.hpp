#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include <openssl/types.h>

namespace weir {

// The last record of each write carries one. It covers that write's bytes, up to itself, and lets
// someone with only the public key check them.
struct Checkpoint {
  static constexpr size_t kLinkDigits = 16;

  uint64_t first = 0;  // the numbers of the records that it covers; 0 for no checkpoint
  uint64_t last = 0;
  std::string after{};  // the start of the digest before it; empty for a log's first
  std::string digest{};
  std::string signature{};

  std::string link() const { return digest.substr(0, kLinkDigits); }
  std::string signed_text() const;
  // As a member of the record's `weir` object.
  std::string member() const;
};

// An Ed25519 key.
class CheckpointKey {
 public:
  // Derived from the log's signing key, so that there is only one to keep.
  static CheckpointKey of_signing_key(std::string_view key);
  // Throws InputError.
  static CheckpointKey from_public_pem(std::string_view pem);

  std::string public_pem() const;
  void sign(Checkpoint& checkpoint) const;
  bool has_signed(const Checkpoint& checkpoint) const;

 private:
  explicit CheckpointKey(EVP_PKEY* key);

  std::shared_ptr<EVP_PKEY> key_;
};

}  // namespace weir
