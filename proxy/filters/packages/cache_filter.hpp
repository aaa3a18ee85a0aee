#pragma once

#include "base/digest.hpp"
#include "clients/packages/package_cache.hpp"
#include "policy/packages/registry.hpp"
#include "proxy/filters/proxied_request.hpp"

namespace weir {

// Judges whether a request may be answered from the package cache, and whether its response may go
// into it. It runs last, so a hit has passed every other filter.
class CacheFilter final : public Filter {
 public:
  // All must outlive it.
  CacheFilter(PackageCache& cache, ProxiedRequest& request, const PackageRequest& wanted)
      : cache_(cache), request_(request), wanted_(wanted) {}

  std::string_view name() const override { return "cache"; }
  Step on_request_head(RequestContext& context, RequestHead& head) override;
  Step on_response_head(RequestContext& context, ResponseHead& head) override;
  Step on_response_body(RequestContext& context, Buffer& in, Buffer& out, bool last) override;

  // A stored file that this request may have.
  std::optional<PackageCache::File> open(RequestContext& context) const;
  std::shared_ptr<const PackageCache::Progress> other_fill() const {
    return cache_.progress_of(key_);
  }
  // Makes this request the one that fills the cache, unless another is.
  void try_to_fill();
  bool fills() const { return fill_ != nullptr; }

 private:
  // Why it may not be shared; empty if it may.
  std::string objection_to_request(RequestContext& context) const;

  PackageCache& cache_;
  ProxiedRequest& request_;
  const PackageRequest& wanted_;
  std::string key_;
  Permit for_the_file_;
  std::unique_ptr<PackageCache::Fill> fill_;
  PackageCache::Label label_;
  std::optional<Digest> digest_;
};

}  // namespace weir
