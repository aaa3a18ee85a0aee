#pragma once

#include "proxy/filters/packages/date_lookup.hpp"

namespace weir {

// Records which package a request to a registry is for, and applies the package rules.
class PackageFilter final : public Filter {
 public:
  PackageFilter(ProxiedRequest& request, PackageRequest wanted)
      : request_(request), wanted_(std::move(wanted)) {}

  std::string_view name() const override { return "package"; }
  Step on_request_head(RequestContext& context, RequestHead& head) override;
  Step on_response_head(RequestContext& context, ResponseHead& head) override;
  const PackageRequest& wanted() const { return wanted_; }
  // Maven has no date but that of the file itself.
  bool awaits_date() const { return awaits_date_; }

 private:
  Step judge_by_date(RequestContext& context);

  ProxiedRequest& request_;
  PackageRequest wanted_;
  std::optional<DateLookup> lookup_;
  bool awaits_date_ = false;
};

}  // namespace weir
