#include "http/http2_stream.hpp"

#include "base/text.hpp"
#include "http/http1_head.hpp"

namespace weir {
namespace {

void read_length(MessageHead& head, bool bodiless) {
  head.content_length = parse_decimal(head.fields.find("content-length").value_or(""));
  head.framing = head.content_length ? Framing::sized : Framing::chunked;
  if (bodiless) head.framing = Framing::none;
}

Fields with_fields_of(const MessageHead& head, Fields block) {
  for (const auto [name, value] : head.fields) block.add(name, value);
  if (head.content_length) block.add("content-length", std::to_string(*head.content_length));
  return block;
}

}  // namespace

Parsed read_http2_request(const Fields& block, bool bodiless, RequestHead& head) {
  head.method = block.find(":method").value_or("");
  head.target = block.find(":path").value_or("");
  // A Host field may stand beside it. Each is checked against the destination.
  if (const auto authority = block.find(":authority")) head.fields.add("host", *authority);
  std::string cookies;
  for (const auto [name, value] : block) {
    if (name == "cookie") {
      cookies.append(cookies.empty() ? "" : "; ").append(value);
    } else if (!name.starts_with(':')) {
      head.fields.add(name, value);
    }
  }
  if (!cookies.empty()) head.fields.add("cookie", cookies);
  if (equals_ignoring_case(head.method, "CONNECT")) {
    return Parsed::malformed("CONNECT is taken only at the proxy, over HTTP/1.1");
  }
  // nghttp2 takes any token, and HTTP/1.1 is not read so widely here.
  if (head.method.empty() || !is_letter(head.method[0]))
    return Parsed::malformed("a method starts with a letter");
  if (!head.fields.find("host") || (!head.target.starts_with('/') && head.target != "*")) {
    return Parsed::malformed("a request needs an :authority, and a :path that starts with /");
  }
  read_length(head, bodiless);
  if (head.content_length == 0) head.framing = Framing::none;
  // HTTP/1.1 servers answer 411 to these without a length.
  if (bodiless && (head.method == "POST" || head.method == "PUT" || head.method == "PATCH")) {
    head.content_length = 0;
  }
  return Parsed::done(0);
}

void read_http2_response(Fields block, bool bodiless, ResponseHead& head) {
  head.status =
      static_cast<unsigned>(parse_decimal(block.find(":status").value_or("")).value_or(0));
  head.phrase = standard_phrase(head.status);
  head.fields = std::move(block);
  head.fields.remove_if([](const Fields::Field& field) { return field.name.starts_with(':'); });
  const bool never_has_body = head.is_interim() || head.status == 204;
  read_length(head, bodiless || never_has_body || head.status == 304);
  if (never_has_body) head.content_length.reset();
}

Fields http2_request_block(const RequestHead& head, bool secure, std::string_view authority) {
  Fields block;
  block.add(":method", head.method);
  block.add(":scheme", secure ? "https" : "http");
  block.add(":authority", authority);
  block.add(":path", head.target);
  return with_fields_of(head, std::move(block));
}

Fields http2_response_block(const ResponseHead& head) {
  Fields block;
  block.add(":status", std::to_string(head.status));
  return with_fields_of(head, std::move(block));
}

}  // namespace weir
