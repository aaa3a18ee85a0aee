#pragma once

#include "proxy/filters/filter.hpp"
#include "proxy/filters/proxied_request.hpp"
#include "scan/body_scanner.hpp"

namespace weir {

// Scans the start of a body that the rules will not let leave, so that the attempt is an alert.
class RefusedUploadFilter final : public Filter {
 public:
  explicit RefusedUploadFilter(ProxiedRequest& request) : request_(request) {}

  std::string_view name() const override { return "scan refused upload"; }
  Step on_request_head(RequestContext& context, RequestHead& head) override;

 private:
  Job scan(RequestContext& context);

  ProxiedRequest& request_;
  Job job_;
};

}  // namespace weir
