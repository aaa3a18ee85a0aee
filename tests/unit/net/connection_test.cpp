#include "net/connection.hpp"

#include "certs/tls_settings.hpp"
#include "net/sockets.hpp"
#include "tests/unit/support.hpp"

namespace weir {
namespace {

class Bystander final : public Task {
 public:
  using Task::Task;

 private:
  void step() override {}
};

// Two ends, in a wrapper, in TLS, or in both, by the bits of `layers`.
struct ConnectedPair {
  explicit ConnectedPair(int layers) {
    if ((layers & 1) != 0) {
      server.wrap_in_tls(settings.accept_as(name, Alpn::http1, leaves));
      client.wrap_in_tls(trusting.connect_to(name, Alpn::http1));
    }
    if ((layers & 2) != 0) {
      server.start_tls(settings.accept_as(name, Alpn::http1, leaves));
      client.start_tls(trusting.connect_to(name, Alpn::http1));
    }
    for (int flight = 0; flight < 8; ++flight) {
      for (Connection* each : {&client, &server}) {
        loop.poll();
        if (each->tls() != nullptr) std::ignore = each->shake_hands();
        each->fill();
        each->flush();
      }
    }
  }

  AuthorityPem pem = create_authority(std::time(nullptr));
  TlsSettings settings{pem, pem.certificate};
  TlsClient trusting{pem.certificate};
  LeafCache leaves{settings.authority()};
  Host name = host("a.test");
  EventLoop loop;
  Task& reader = loop.spawn<Bystander>(loop);
  std::pair<Fd, Fd> sockets = socket_pair();
  Connection server{loop.spawn<Bystander>(loop), std::move(sockets.first)};
  Connection client{reader, std::move(sockets.second)};
};

}  // namespace

TEST_CASE("only flush() sends a backlog, since its caller resumes whoever waits for room") {
  constexpr size_t kSize = size_t{2} << 20;
  for (const int layers : {1, 2, 3}) {
    CAPTURE(layers);
    ConnectedPair pair(layers);
    pair.server.out().append(std::string(kSize, 'x'));
    size_t arrived = 0;
    for (int round = 0; round < 1000 && arrived < kSize; ++round) {
      const size_t waiting = pair.server.unsent();
      pair.loop.poll();
      pair.server.fill();
      CHECK(pair.server.unsent() == waiting);
      pair.server.flush();
      pair.client.fill();
      arrived += pair.client.in().size();
      pair.client.in().clear();
    }
    CHECK(arrived == kSize);
  }
}

TEST_CASE("a reader that has made room is woken while its socket holds more") {
  for (const int layers : {1, 2, 3}) {
    CAPTURE(layers);
    ConnectedPair pair(layers);
    pair.server.out().append(std::string(size_t{2} << 20, 'x'));
    // Small sips leave the records that wait to be decrypted topped up.
    for (const size_t taken : {100U, 100U, 100U, 65536U, 100U, 100U, 100U, 65536U, 65536U}) {
      pair.loop.poll();
      pair.server.flush();
      pair.loop.poll();
      Buffer& in = pair.client.in();
      in.consume(std::min(in.size(), taken));
      pair.client.fill();
      CHECK((pair.reader.is_queued() || !pair.client.readiness().readable()));
    }
  }
}

}  // namespace weir
