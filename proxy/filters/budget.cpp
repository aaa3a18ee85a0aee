#include "proxy/filters/budget.hpp"

#include <bit>

namespace weir {

size_t BudgetFilter::head_size() const {
  constexpr std::string_view kAround = "  HTTP/1.1\r\nHost: \r\n\r\n";
  constexpr std::string_view kChunked = "Transfer-Encoding: chunked\r\n";
  constexpr std::string_view kSized = "Content-Length: \r\n";
  const RequestHead& head = request_.head;
  size_t size = head.method.size() + head.target.size() + request_.addressing.host_field.size() +
                kAround.size() + head.fields.bytes();
  if (head.framing == Framing::chunked) return size + kChunked.size();
  if (head.content_length) size += kSized.size() + std::to_string(*head.content_length).size();
  return size;
}

size_t BudgetFilter::framed(size_t size) const {
  if (size == 0 || request_.head.framing != Framing::chunked) return size;
  const size_t hex_digits = (static_cast<size_t>(std::bit_width(size)) + 3) / 4;
  return size + hex_digits + 4;
}

Step BudgetFilter::on_request_head(RequestContext& context, RequestHead& head) {
  if (!context.is_budgeted()) return Continue();
  // A body that is known not to fit is not begun.
  const uint64_t body = std::min(head.content_length.value_or(0), Budget::kUnlimited / 2);
  if (context.draws_for(head_size() + body, Terms::only_asking)) return Pause();
  const auto too_much = context.spend(head_size() + body, Terms::only_asking);
  return step_of(too_much ? too_much : context.spend(head_size(), Terms::all_or_nothing));
}

Step BudgetFilter::on_request_body(RequestContext& context, Buffer& in, Buffer& out,
                                   bool /*last*/) {
  if (context.draws_for(framed(in.size()), Terms::all_or_nothing)) return Pause();
  if (auto refusal = context.spend(framed(in.size()), Terms::all_or_nothing)) return *refusal;
  return pass(in, out);
}

Step BudgetFilter::on_request_trailers(RequestContext& context, Fields& trailers) {
  constexpr std::string_view kLastChunk = "0\r\n\r\n";
  const size_t ending = request_.head.framing == Framing::chunked ? kLastChunk.size() : 0;
  return step_of(context.spend(ending + trailers.bytes(), Terms::all_or_nothing));
}

std::optional<Refusal> BudgetFilter::on_retry(RequestContext& context, size_t body_size) {
  return context.spend(head_size() + framed(body_size), Terms::all_or_nothing);
}

}  // namespace weir
