#include "proxy/filters/refused_upload.hpp"

#include "proxy/filters/body_scan.hpp"
#include "proxy/limits.hpp"

namespace weir {

Step RefusedUploadFilter::on_request_head(RequestContext& context, RequestHead& /*head*/) {
  if (!request_.whole_body)
    return Pause{Pause::Until::start_of_body, kRefusedUploadTimeLimit, kMaxRefusedUpload};
  if (!run_job(job_, [&] { return scan(context); })) return Pause();
  return step_of(context.findings().refusal());
}

// What cannot be read is no finding here: it may only have been cut off, and it does not leave.
Job RefusedUploadFilter::scan(RequestContext& context) {
  const BodyForm form(request_.head);
  const OnMatch report = [&](const Match& match) { context.findings().add(match, form.place); };
  BodyScanner scanner(context.policy().detector_set().detectors(), report, form.framing,
                      form.codings, context.cpu());
  std::string cleared;
  for (std::string_view rest = *request_.whole_body; !rest.empty(); cleared.clear()) {
    const std::string_view piece = rest.substr(0, Buffer::kReadSize);
    rest.remove_prefix(piece.size());
    co_await scanner.feed(piece, cleared);
  }
  co_await scanner.end(cleared);
}

}  // namespace weir
