#include "gateway/sidecar/gateway_call.hpp"

#include "base/base64.hpp"
#include "base/diagnostics.hpp"
#include "base/files.hpp"
#include "gateway/sidecar/protocol.hpp"
#include "http/http1_writer.hpp"
#include "net/sockets.hpp"

namespace weir {
namespace {

Fd dial_gateway(const Endpoint& gateway) {
  Fd socket = start_connecting(gateway, Speaker::client);
  if (!socket) check(-1, "reach the gateway at " + gateway.text());
  return socket;
}

}  // namespace

void SidecarContext::complain(const std::string& cause) {
  if (loop.now() < next_complaint) return;
  next_complaint = loop.now() + std::chrono::seconds(1);
  warn(printable(cause));
}

GatewayCall::GatewayCall(Task& owner, SidecarContext& context, const Destination& destination,
                         std::string_view carries)
    : context_(context), connection_(owner, dial_gateway(context.gateway)) {
  connection_.wrap_in_tls(context.tls.connect_to(context.gateway_name, Alpn::http1));
  RequestHead head;
  head.method = "CONNECT";
  head.target = destination.text();
  // Read each time, since the kubelet replaces it.
  const std::string token = read_file(context.token_file, 1);
  head.fields.add("Proxy-Authorization", "Basic " + to_base64(":" + std::string(trim(token))));
  head.fields.add(kSidecarField, carries);
  Http1Writer().request_head(connection_.out(), head, head.target);
}

GatewayCall::State GatewayCall::advance() {
  if (state_ != State::calling) return state_;
  connection_.fill();
  connection_.flush();
  ResponseHead head;
  const Parsed parsed = reader_.read_response(connection_.in().view(), head, true);
  if (parsed.is_done()) connection_.in().consume(parsed.used);
  if (parsed.is_done() && head.status == 200) return state_ = State::taken;
  if (!parsed.is_done() && !parsed.failed() && !connection_.input_ended() &&
      !connection_.write_failed()) {
    return state_;
  }
  const TlsStream& tls = *connection_.wrapper();
  const std::string_view body = trim(connection_.in().view());
  if (parsed.is_done()) {
    context_.complain(body.empty() ? head.phrase : std::string(body));
  } else {
    context_.complain("cannot reach the gateway at " + context_.gateway.text() +
                      (tls.failed() ? ": " + tls.failure() : ""));
  }
  return state_ = State::failed;
}

}  // namespace weir
