#pragma once

#include "proxy/filters/filter.hpp"
#include "proxy/filters/proxied_request.hpp"
#include "scan/body_scanner.hpp"

namespace weir {

// How a request's head says that its body is to be read.
struct BodyForm {
  explicit BodyForm(const RequestHead& head);

  MessageFraming::Kind framing;
  std::optional<std::vector<Coding>> codings;  // nothing for one that weir cannot read
  std::string_view place = "body";
};

// Scans a request's body or messages, and its trailers. Only what has been scanned goes on.
class BodyScanFilter final : public Filter {
 public:
  explicit BodyScanFilter(ProxiedRequest& request) : request_(request) {}

  std::string_view name() const override { return "scan body"; }
  Step on_request_head(RequestContext& context, RequestHead& head) override;
  Step on_request_body(RequestContext& context, Buffer& in, Buffer& out, bool last) override;
  Step on_request_trailers(RequestContext& context, Fields& trailers) override;
  // Whether some of the body waits for the bytes after it.
  bool holds_bytes() const { return job_.done() && scanner_ && scanner_->holds_bytes(); }

 private:
  void open(RequestContext& context, MessageFraming::Kind kind,
            std::optional<std::vector<Coding>> codings);
  Job scan(Buffer& in, bool last);
  static Job scan_trailers(RequestContext& context, const Fields& trailers);

  ProxiedRequest& request_;
  std::string_view place_ = "body";
  std::optional<BodyScanner> scanner_;
  std::string cleared_;
  bool has_ended_ = false;
  Job job_;
};

}  // namespace weir
