#include "proxy/filters/body_scan.hpp"

#include "proxy/forwarding.hpp"

namespace weir {

BodyForm::BodyForm(const RequestHead& head)
    : framing(is_aws_chunked(head) ? MessageFraming::Kind::aws_chunked : framing_of(head)) {
  const bool has_envelopes = framing == MessageFraming::Kind::grpc;
  const bool is_grpc = has_envelopes && media_type(head).starts_with("application/grpc");
  const std::string_view of_messages = is_grpc ? "grpc-encoding" : "connect-content-encoding";
  codings = codings_in(head.fields, has_envelopes ? of_messages : "content-encoding");
  if (is_grpc) place = "grpc-message";
}

void BodyScanFilter::open(RequestContext& context, MessageFraming::Kind kind,
                          std::optional<std::vector<Coding>> codings) {
  scanner_.emplace(
      context.policy().detector_set().detectors(),
      [this, &context](const Match& match) { context.findings().add(match, place_); }, kind,
      std::move(codings), context.cpu());
}

Step BodyScanFilter::on_request_head(RequestContext& context, RequestHead& head) {
  // Messages are not decompressed, so they are not to be compressed.
  head.fields.remove("sec-websocket-extensions");
  if (request_.facts.websocket) {
    place_ = "websocket-message";
    open(context, MessageFraming::Kind::websocket, std::nullopt);
    return Continue();
  }
  BodyForm form(head);
  place_ = form.place;
  if (!form.codings && form.framing != MessageFraming::Kind::grpc)
    context.findings().add(ScanError::unreadable, place_);
  open(context, form.framing, std::move(form.codings));
  return step_of(context.findings().refusal());
}

Job BodyScanFilter::scan(Buffer& in, bool last) {
  if (!in.empty()) co_await scanner_->feed(in.view(), cleared_);
  in.clear();
  has_ended_ = last;
  if (last) co_await scanner_->end(cleared_);
}

Step BodyScanFilter::on_request_body(RequestContext& context, Buffer& in, Buffer& out, bool last) {
  // The body can end while an earlier piece is still being scanned.
  do {
    if (!run_job(job_, [&] { return scan(in, last); })) return Pause();
  } while (last && !has_ended_);
  context.findings().add(scanner_->error(), place_);
  if (!scanner_->closed_archive().empty())
    context.findings().add_unreadable(scanner_->closed_archive(), place_);
  if (context.findings().refusal()) return *context.findings().refusal();
  out.append(cleared_);
  cleared_.clear();
  return Continue();
}

Job BodyScanFilter::scan_trailers(RequestContext& context, const Fields& trailers) {
  const DetectorSet& detector_set = context.policy().detector_set();
  const OnMatch report = [&](const Match& match) { context.findings().add(match, "trailer"); };
  auto allowance = ScanAllowance::for_text(context.cpu(), trailers.bytes());
  for (const Fields::Field field : trailers) {
    co_await detector_set.scan_name(field.name, report, allowance);
    co_await scan_text(detector_set.detectors(), field.value, report, allowance);
  }
  context.findings().add(allowance.error, "trailer");
}

Step BodyScanFilter::on_request_trailers(RequestContext& context, Fields& trailers) {
  if (!run_job(job_, [&] { return scan_trailers(context, trailers); })) return Pause();
  return step_of(context.findings().refusal());
}

}  // namespace weir
