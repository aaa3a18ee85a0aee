#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "dns/tcp_session.hpp"
#include "http/http2_codec.hpp"
#include "net/sockets.hpp"
#include "proxy/downstream/http1_session.hpp"
#include "proxy/downstream/protocol_sniffer.hpp"
#include "proxy/tunnel.hpp"
#include "tests/unit/proxy/fixture.hpp"
#include "tests/unit/support.hpp"

namespace weir {
namespace {

using std::chrono::minutes;
using std::chrono::seconds;

}  // namespace

TEST_CASE_FIXTURE(Proxy, "a tunnel outlasts a model that thinks for an hour, but not for ever") {
  Wire to_client;
  Wire to_origin;
  start_tunnel(to_client, to_origin);
  for (int thought = 0; thought < 3; ++thought) {
    wait(minutes(90));
    write_all(to_origin.peer.get(), "answer");
    loop.poll();
    CHECK(to_client.heard() == "answer");
  }
  wait(minutes(121));
  CHECK(to_client.heard() == "(closed)");
  CHECK(to_origin.heard() == "(closed)");
  REQUIRE(writer.flush());
  CHECK(contains(log.lines().at(0), "connection_read_timeout"));
}

TEST_CASE_FIXTURE(Proxy, "a head that trickles in is refused at its time limit") {
  Wire wire;
  loop.spawn<Http1Session>(context, client, accept(wire));
  write_all(wire.peer.get(), "GET http://a.test/ HT");
  wait(seconds(20));
  write_all(wire.peer.get(), "T");
  loop.poll();
  CHECK(wire.heard().empty());
  wait(seconds(11));
  CHECK(wire.heard().starts_with("HTTP/1.1 400 "));
}

TEST_CASE_FIXTURE(Proxy, "a half-closed tunnel lasts while bytes move, and half an hour more") {
  Wire to_client;
  Wire to_origin;
  start_tunnel(to_client, to_origin);
  ::shutdown(to_client.peer.get(), SHUT_WR);
  for (int thought = 0; thought < 3; ++thought) {
    wait(minutes(29));
    write_all(to_origin.peer.get(), "answer");
    loop.poll();
    CHECK(to_client.heard() == "answer");
  }
  wait(minutes(31));
  CHECK(to_client.heard() == "(closed)");
  CHECK(has_logged("one side had closed"));
}

TEST_CASE_FIXTURE(Proxy, "a tunnel whose client reads nothing is cut") {
  Wire to_client;
  Wire to_origin;
  start_tunnel(to_client, to_origin);
  flood(to_origin.peer);
  wait(minutes(14));
  CHECK(to_origin.heard().empty());
  wait(minutes(2));
  CHECK(to_origin.heard() == "(closed)");
  CHECK(has_logged("connection_write_timeout"));
}

TEST_CASE_FIXTURE(Proxy, "a download lasts while its client reads, and is cut when it stops") {
  Wire wire;
  loop.spawn<Http1Session>(context, client, accept(wire));
  write_all(wire.peer.get(), get);
  const Fd at_origin = accept_at_origin();
  write_all(at_origin.get(), "HTTP/1.1 200 OK\r\n\r\n");
  for (int pause = 0; pause < 2; ++pause) {
    flood(at_origin);
    wait(minutes(14));
    while (wire.heard().size() == 1024) {
    }
  }
  flood(at_origin);
  CHECK_FALSE(has_logged("connection_write_timeout"));
  wait(minutes(16));
  CHECK(has_logged("connection_write_timeout"));
}

TEST_CASE_FIXTURE(Proxy, "an HTTP/2 stream whose window stays shut is cut") {
  Wire wire;
  loop.spawn<ProtocolSniffer>(context, client, accept(wire),
                              Destination{Host(origin.address), origin.port});
  Http2Codec peer;
  peer.open(std::make_unique<Http2Stream>(),
            http2_request_block({{}, "GET", "/"}, false, origin.text()), false);
  Buffer request;
  peer.transmit(request);
  write_all(wire.peer.get(), request.view());

  // The client reads what comes, and never gives back its window of 1 MiB.
  Http2Codec server([] { return std::make_unique<Http2Stream>(); });
  const Fd at_origin = accept_at_origin();
  for (int turn = 0; turn < 200; ++turn) {
    Buffer bytes;
    const std::span<char> room = bytes.prepare(Buffer::kReadSize);
    bytes.commit(static_cast<size_t>(
        std::max<ssize_t>(::read(at_origin.get(), room.data(), room.size()), 0)));
    server.receive(bytes);
    while (Http2Stream* stream = server.next_touched()) {
      if (std::exchange(stream->heads, {}).empty()) continue;
      stream->out.append(std::string(size_t{2} << 20, 'x'));
      server.respond(*stream, http2_response_block({{}, 200, ""}), true);
    }
    server.transmit(bytes);
    write_all(at_origin.get(), bytes.view());
    loop.poll();
    while (wire.heard().size() == 1024) {
    }
  }
  wait(seconds(2));
  wait(minutes(14));
  CHECK_FALSE(has_logged("connection_write_timeout"));
  wait(minutes(2));
  CHECK(has_logged("connection_write_timeout"));
}

TEST_CASE_FIXTURE(Proxy, "an origin that never answers is 504") {
  Wire wire;
  loop.spawn<Http1Session>(context, client, accept(wire));
  write_all(wire.peer.get(), get);
  const Fd at_origin = accept_at_origin();
  wait(minutes(119));
  CHECK(wire.heard().empty());
  wait(minutes(2));
  CHECK(wire.heard().starts_with("HTTP/1.1 504 "));
}

TEST_CASE_FIXTURE(Proxy, "a request whose client has closed waits half an hour at most") {
  Wire wire;
  loop.spawn<Http1Session>(context, client, accept(wire));
  write_all(wire.peer.get(), get);
  const Fd at_origin = accept_at_origin();
  ::shutdown(wire.peer.get(), SHUT_WR);
  wait(minutes(29));
  CHECK(wire.heard().empty());
  wait(minutes(2));
  CHECK(wire.heard() == "(closed)");
}

TEST_CASE_FIXTURE(Proxy, "an origin that stalls in a body is cut short, and not ended") {
  Wire wire;
  loop.spawn<Http1Session>(context, client, accept(wire));
  write_all(wire.peer.get(), get);
  const Fd at_origin = accept_at_origin();
  write_all(at_origin.get(), "HTTP/1.1 200 OK\r\n\r\npart");
  wait(minutes(119));
  CHECK(wire.heard().ends_with("chunked\r\n\r\n4\r\npart\r\n"));
  wait(minutes(2));
  CHECK(wire.heard() == "(closed)");
}

TEST_CASE_FIXTURE(Proxy, "connections that say nothing are closed, each at its limit") {
  Wire proxy;
  Wire captured;
  Wire dns;
  const DnsContext dns_context{{recorder, limiter, loop, closed}, loop, context.resolver};
  loop.spawn<Http1Session>(context, client, accept(proxy));
  loop.spawn<ProtocolSniffer>(context, client, accept(captured),
                              Destination{Host(origin.address), origin.port});
  loop.spawn<TcpDnsSession>(dns_context, client, accept(dns));
  wait(seconds(25));
  CHECK((proxy.heard() + captured.heard() + dns.heard()).empty());
  wait(seconds(6));
  CHECK(captured.heard() == "(closed)");
  CHECK(dns.heard() == "(closed)");
  CHECK(proxy.heard().empty());
  wait(minutes(5));
  CHECK(proxy.heard() == "(closed)");
}

}  // namespace weir
