#pragma once

#include "base/digest.hpp"
#include "proxy/filters/packages/date_lookup.hpp"

namespace weir {

// Notes the digests in a package's index as it goes by, for the cache to check files against.
class DigestFilter final : public Filter {
 public:
  static bool is_called_for(const PackageRequest& wanted, const ResponseHead& head);
  // The context must outlive it.
  DigestFilter(const RequestContext& context, const PackageRequest& wanted);

  std::string_view name() const override { return "package digests"; }
  Step on_response_body(RequestContext& context, Buffer& in, Buffer& out, bool last) override;

 private:
  void visit(const JsonOutline::Value& value);

  const RequestContext& context_;
  PackageRequest release_;
  JsonOutline outline_;
  std::string digest_;
  bool is_json_ = true;
};

// Which digest a type's registries give.
inline Digest::Kind digest_kind_of(PackageType type) {
  return type == PackageType::npm ? Digest::Kind::sha512 : Digest::Kind::sha256;
}
// What a file is filed under in KnownDigests.
std::string key_of_digest(const PackageRequest& file);

}  // namespace weir
