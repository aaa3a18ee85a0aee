#include "proxy/filters/rules.hpp"

#include "proxy/limits.hpp"

namespace weir {

Step RulesFilter::on_request_head(RequestContext& context, RequestHead& head) {
  if (request_.whole_body && request_.whole_body->empty() && !request_.has_trailers) {
    head.framing = Framing::none;
    request_.facts.has_body = false;
  }
  const Target target = Target::of(request_.addressing.destination, request_.facts);
  if (context.draws_for(target)) return Pause();
  auto refusal = context.judge(target);
  if (!refusal) return step_of(request_.refusal);
  // Only the end of the stream can show that there is no body after all.
  if (refusal->reason == Reason::body_not_allowed && request_.body_may_be_empty &&
      !request_.whole_body) {
    return Pause{Pause::Until::whole_body, kHeadTimeLimit, 0,
                 std::make_shared<const Refusal>(std::move(*refusal))};
  }
  return std::move(*refusal);
}

}  // namespace weir
