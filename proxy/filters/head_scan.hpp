#pragma once

#include "proxy/filters/filter.hpp"
#include "proxy/filters/proxied_request.hpp"

namespace weir {

// Scans a request's head for secrets and foreign credentials, and puts in the record what of it may
// be shown. It also runs for a request that the rules refuse, so that the attempt is an alert.
class HeadScanFilter final : public Filter {
 public:
  explicit HeadScanFilter(ProxiedRequest& request) : request_(request) {}

  std::string_view name() const override { return "scan head"; }
  Step on_request_head(RequestContext& context, RequestHead& head) override;

 private:
  Job scan(RequestContext& context);
  Job scan_request_line(RequestContext& context, ScanAllowance& allowance);
  Job scan_fields(RequestContext& context, ScanAllowance& allowance);
  Job scan_field(RequestContext& context, Fields::Field field, ScanAllowance& allowance);
  void report(RequestContext& context, const Match& match, std::string_view place) const;
  void report_error(RequestContext& context, ScanAllowance& allowance, std::string_view place);
  bool is_key_of_its_query(const Match& match) const;
  bool is_at_its_host(const RequestContext& context, const Detector& detector,
                      std::string_view field_name) const;
  std::string shown_query(const RequestContext& context) const;
  Job record_redacted(RequestContext& context);

  ProxiedRequest& request_;
  bool has_foreign_credential_ = false;
  size_t suspicions_ = 0;  // matches and errors, whether or not they are findings
  Job job_;
};

}  // namespace weir
