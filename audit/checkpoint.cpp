#include "audit/checkpoint.hpp"

#include <openssl/evp.h>
#include <openssl/pem.h>

#include "base/base64.hpp"
#include "base/bytes.hpp"
#include "base/digest.hpp"
#include "base/text.hpp"

namespace weir {
namespace {

using Bio = std::unique_ptr<BIO, decltype(&BIO_free)>;
using DigestContext = std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)>;

}  // namespace

std::string Checkpoint::signed_text() const {
  return join({"weir checkpoint", std::to_string(first), std::to_string(last), after, digest},
              "\n");
}

std::string Checkpoint::member() const {
  return R"("checkpoint":{"first":)" + std::to_string(first) +
         (after.empty() ? "" : R"(,"after":")" + after + '"') + R"(,"digest":")" + digest +
         R"(","signature":")" + signature + R"("})";
}

CheckpointKey::CheckpointKey(EVP_PKEY* key) : key_(key, EVP_PKEY_free) {}

CheckpointKey CheckpointKey::of_signing_key(std::string_view key) {
  const std::string seed = keyed_digest(key, "checkpoints");
  CheckpointKey made(
      EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, nullptr, bytes_of(seed), seed.size()));
  if (!made.key_) throw std::runtime_error("OpenSSL has no Ed25519");
  return made;
}

CheckpointKey CheckpointKey::from_public_pem(std::string_view pem) {
  const Bio text(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  CheckpointKey read(text ? PEM_read_bio_PUBKEY(text.get(), nullptr, nullptr, nullptr) : nullptr);
  if (!read.key_ || EVP_PKEY_get_id(read.key_.get()) != EVP_PKEY_ED25519)
    throw InputError("this is not an Ed25519 public key in PEM, such as weir logs key prints");
  return read;
}

std::string CheckpointKey::public_pem() const {
  const Bio text(BIO_new(BIO_s_mem()), BIO_free);
  if (!text || PEM_write_bio_PUBKEY(text.get(), key_.get()) != 1) throw std::bad_alloc();
  std::string pem(BIO_ctrl_pending(text.get()), '\0');
  BIO_read(text.get(), pem.data(), static_cast<int>(pem.size()));
  return pem;
}

void CheckpointKey::sign(Checkpoint& checkpoint) const {
  const DigestContext context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  const std::string text = checkpoint.signed_text();
  size_t size = 64;
  std::string signature(size, '\0');
  if (!context || EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr, key_.get()) != 1 ||
      EVP_DigestSign(context.get(), bytes_of(signature), &size, bytes_of(text), text.size()) != 1) {
    throw std::bad_alloc();
  }
  checkpoint.signature = to_base64(signature);
}

bool CheckpointKey::has_signed(const Checkpoint& checkpoint) const {
  const DigestContext context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  const std::string text = checkpoint.signed_text();
  const std::string signature = from_base64(checkpoint.signature).value_or("");
  return context &&
         EVP_DigestVerifyInit(context.get(), nullptr, nullptr, nullptr, key_.get()) == 1 &&
         EVP_DigestVerify(context.get(), bytes_of(signature), signature.size(), bytes_of(text),
                          text.size()) == 1;
}

}  // namespace weir
