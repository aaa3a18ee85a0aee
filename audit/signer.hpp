#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <openssl/types.h>

namespace weir {

// A record ends with the start of the signature before it, and then with an HMAC of all that. So
// each record can be checked alone, and so can its place.
class Signer {
 public:
  struct Link {
    std::string_view previous;
    std::string_view signature;

    bool follows(std::string_view earlier_signature) const;
  };

  explicit Signer(std::string_view key);

  // Ends the record that starts at `start`, whose last object is still open. Updates
  // `last_signature`.
  void sign(std::string& out, size_t start, std::string& last_signature);
  bool holds(std::string_view line);
  // Nothing for a line that does not end as a record does.
  static std::optional<Link> link_of(std::string_view line);
  // Whether this is such an ending, and nothing more.
  static bool is_just_a_link(std::string_view text);

 private:
  std::string digest(std::string_view text);

  std::unique_ptr<EVP_MAC_CTX, void (*)(EVP_MAC_CTX*)> mac_;
};

}  // namespace weir
