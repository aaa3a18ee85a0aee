#include "proxy/local_reply.hpp"

#include "base/text.hpp"

namespace weir {
namespace {

struct Status {
  unsigned code;
  std::string_view proxy_error;
};

Status status_of(Reason reason) {
  switch (reason) {
    case Reason::bad_request: return {400, "http_request_error"};
    case Reason::over_limit: return {431, "http_request_error"};
    case Reason::log_unavailable: return {503, "proxy_internal_error"};
    case Reason::unknown_client: return {407, "http_request_denied"};
    case Reason::private_address: return {403, "destination_ip_prohibited"};
    default: return {403, "http_request_denied"};
  }
}

}  // namespace

LocalReply::LocalReply(const Refusal& refusal, const std::string& sandbox) {
  const std::string reason(reason_code(refusal.reason));
  const std::string subject = refusal.subject.empty() ? "the request" : printable(refusal.subject);
  const Status status = status_of(refusal.reason);
  head.status = refusal.status != 0 ? refusal.status : status.code;
  head.phrase = "weir refused " + subject + ": " + reason;
  head.fields.add("X-Weir-Reason", reason);
  if (head.status == 407) head.fields.add("Proxy-Authenticate", R"(Basic realm="weir")");
  body = "weir refused " + subject + " (" + reason + "): " + printable(refusal.cause) + ".\n";
  if (refusal.narrowest) {
    body += "To allow it, an admin adds " + flag_advice(*refusal.narrowest, refusal.remedy) + "\n";
    if (!sandbox.empty()) {
      body += "or, while this sandbox runs: weir allow " + as_argument(*refusal.narrowest) +
              " --sandbox " + sandbox + "\n";
    }
  } else if (!refusal.remedy.empty()) {
    body += "To allow it, an admin adds " + refusal.remedy + "\n";
    if (is_purl(refusal.subject) && !sandbox.empty())
      body += "or, while this sandbox runs: weir allow " + refusal.subject + " --sandbox " +
              sandbox + "\n";
  }
  complete(status.proxy_error, reason);
}

LocalReply::LocalReply(const Fault& fault, const std::string& host) {
  head.status = fault.status();
  head.phrase = "weir could not reach " + host + ": " + std::string(fault.code);
  body = "weir allows " + host + " but could not get its answer: " + printable(fault.cause) + ".\n";
  complete(fault.code, {});
}

LocalReply::LocalReply(const JsonAnswer& answer) : body(answer.json) {
  head.status = 200;
  head.phrase = "OK";
  head.fields.add("Content-Type", "application/json");
  head.fields.add("Cache-Control", "no-store");
  head.framing = Framing::sized;
  head.content_length = body.size();
}

void LocalReply::complete(std::string_view proxy_error, std::string_view details) {
  std::string proxy_status = "weir; error=" + std::string(proxy_error);
  if (!details.empty()) proxy_status += "; details=" + quote(details);
  head.fields.add("Proxy-Status", proxy_status);
  head.fields.add("Content-Type", "text/plain; charset=utf-8");
  head.fields.add("X-Content-Type-Options", "nosniff");
  head.fields.add("Cache-Control", "no-store");
  head.framing = Framing::sized;
  head.content_length = body.size();
}

void LocalReply::adapt_to_protocol(const ProxiedRequest& request) {
  auto form =
      request.error_form ? request.error_form(body.substr(0, body.find('\n'))) : std::nullopt;
  if (!form) return;
  if (form->status != 0) head.status = form->status;
  head.fields.remove("content-type");
  head.fields.add("Content-Type", form->type);
  body = std::move(form->body);
  head.content_length = body.size();
}

void LocalReply::adapt_for_grpc(const RequestHead& request) {
  if (!request.fields.find("content-type").value_or("").starts_with("application/grpc")) return;
  constexpr std::string_view kPermissionDenied = "7";
  constexpr std::string_view kUnavailable = "14";
  head.fields.add("grpc-status", head.status < 500 ? kPermissionDenied : kUnavailable);
  head.fields.add("grpc-message", head.phrase);
  body.clear();
  head.framing = Framing::none;
  head.content_length = 0;
}

Refusal refusal_of(const Parsed& parsed) {
  const bool too_large = parsed.status == Parsed::Status::too_large;
  return {too_large ? Reason::over_limit : Reason::bad_request, {}, std::string(parsed.cause)};
}

}  // namespace weir
