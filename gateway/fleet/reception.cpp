#include "gateway/fleet/reception.hpp"

#include "dns/tcp_session.hpp"
#include "gateway/sidecar/protocol.hpp"
#include "proxy/downstream/http1_session.hpp"
#include "proxy/downstream/protocol_sniffer.hpp"
#include "proxy/limits.hpp"

namespace weir {
namespace {

bool is_connect(const RequestHead& head) { return equals_ignoring_case(head.method, "CONNECT"); }

std::optional<Destination> destination_of(const RequestHead& head) {
  if (is_connect(head)) {
    const auto authority = Authority::parse(head.target);
    if (!authority || !authority->port) return std::nullopt;
    return Destination{authority->host, *authority->port};
  }
  const auto url = Url::parse(head.target);
  return url ? std::optional(Destination{url->authority.host, url->port()}) : std::nullopt;
}

}  // namespace

Reception::Reception(ProxyContext& proxy, const DnsContext& dns, Members& members, Client stranger,
                     Connection&& connection)
    : Task(proxy.loop, stranger.group()),
      proxy_(proxy),
      dns_(dns),
      members_(members),
      stranger_(std::move(stranger)),
      connection_(*this, std::move(connection)) {
  set_deadline(kHeadTimeLimit);
}

void Reception::step() {
  if (head_size_ > 0 || read_head()) identify();
}

bool Reception::read_head() {
  connection_.fill();
  connection_.flush();
  const Parsed parsed = reader_.read_request(connection_.in().view(), head_);
  const TlsStream* tls = connection_.wrapper();
  if (parsed.is_done()) {
    head_size_ = parsed.used;
  } else if (parsed.failed()) {
    head_ = {};
    turn_away(stranger_, refusal_of(parsed));
  } else if (tls != nullptr && tls->failed()) {
    turn_away(stranger_, {Reason::bad_request, {}, "TLS with the proxy failed: " + tls->failure()});
  } else if (connection_.input_ended()) {
    on_deadline();
  } else if (loop().is_winding_down() && connection_.in().empty()) {
    set_deadline(kLastCallLimit);
  }
  return parsed.is_done();
}

void Reception::on_deadline() {
  if (connection_.in().empty()) {
    finish();
  } else if (head_size_ == 0) {
    turn_away(stranger_, {Reason::bad_request, {}, "its request head did not come whole"});
  } else {
    turn_away(stranger_, {.reason = Reason::unknown_client,
                          .subject = {},
                          .cause = "it could not be identified in time",
                          .status = 503});
  }
}

void Reception::identify() {
  const Members::Identity identity = members_.identify(
      head_.fields.find("proxy-authorization").value_or(""), stranger_.source.address);
  const auto* refusal = std::get_if<Refusal>(&identity);
  if (const auto* known = std::get_if<Members::Known>(&identity)) {
    admit(*known);
  } else if (refusal != nullptr && !proxy_.recorder.slows(stranger_.id, loop().now())) {
    turn_away(stranger_, *refusal);
  } else {
    wake_at_next_tick();
  }
}

void Reception::admit(const Members::Known& known) {
  Client client{known.sandbox, stranger_.source, known.sandbox->member->share,
                stranger_.connection};
  client.permit =
      std::make_shared<const Permit>(proxy_.limiter.acquire(client.id, Limiter::Kind::connection));
  if (client.permit->excess() > 0 || proxy_.limiter.is_short_of_memory(client.id)) {
    if (proxy_.recorder.slows(client.id, loop().now())) {
      proxy_.recorder.count_unanswered(client.id);
      finish();
    } else {
      turn_away(client, client.permit->excess() > 0
                            ? proxy_.limiter.too_many(Limiter::Kind::connection)
                            : proxy_.limiter.out_of_memory());
    }
    return;
  }
  connection_.replace_permit(client.permit);
  if (const auto carries = head_.fields.find(kSidecarField); carries && is_connect(head_)) {
    serve_sidecar(std::move(client), *carries);
    return;
  }
  // At least this one request is served under what has just been found.
  Http1Session::Login login{std::string(head_.fields.find("proxy-authorization").value_or("")),
                            std::max(known.until, loop().now() + std::chrono::seconds(1))};
  loop().spawn<Http1Session>(proxy_, std::move(client), std::move(connection_), std::move(login));
  finish();
}

void Reception::serve_sidecar(Client client, std::string_view carries) {
  std::optional<Destination> destination = destination_of(head_);
  if (!destination || (carries != kCarriesConnection && carries != kCarriesQueries)) {
    turn_away(client, {Reason::bad_request, {}, "this is not what a sidecar sends"});
    return;
  }
  client.has_sidecar = true;
  connection_.in().consume(head_size_);
  connection_.out().append("HTTP/1.1 200 Known\r\n\r\n");
  connection_.flush();
  if (carries == kCarriesQueries) {
    loop().spawn<TcpDnsSession>(dns_, std::move(client), std::move(connection_));
  } else {
    loop().spawn<ProtocolSniffer>(proxy_, client, std::move(connection_), std::move(*destination));
  }
  finish();
}

void Reception::turn_away(const Client& client, Refusal refusal) {
  RequestContext context(proxy_, client, is_connect(head_) ? "tunnel" : "http");
  // Only the host is recorded: no policy says which secrets the rest might hold.
  if (const auto destination = destination_of(head_)) {
    context.note_destination(destination->host, destination->port);
    refusal.subject = destination->host.text();
  }
  const LocalReply reply(refusal);
  context.note_refusal(refusal);
  OpenRecord& record = context.record();
  record.method = head_.method;
  record.status = reply.head.status;
  record.source_bytes = connection_.in().size();
  const size_t before = connection_.out().size();
  Http1Writer().response_head(connection_.out(), reply.head, "close", false);
  if (head_.method != "HEAD") connection_.out().append(reply.body);
  record.destination_bytes = connection_.out().size() - before;
  loop().spawn<LingeringClose>(loop(), group(), std::move(connection_),
                               LingeringClose::Ending::clean);
  finish();
}

}  // namespace weir
