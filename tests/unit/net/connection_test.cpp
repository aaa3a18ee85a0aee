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

}  // namespace

TEST_CASE("only flush() sends a backlog, since its caller resumes whoever waits for room") {
  const AuthorityPem pem = create_authority(std::time(nullptr));
  const TlsSettings settings(pem, pem.certificate);
  const TlsClient trusting(pem.certificate);
  LeafCache leaves(settings.authority());
  const Host name = host("a.test");
  for (const int layers : {1, 2, 3}) {
    CAPTURE(layers);
    EventLoop loop;
    auto& owner = loop.spawn<Bystander>(loop);
    auto [near, far] = socket_pair();
    Connection server(owner, std::move(near));
    Connection client(owner, std::move(far));
    if ((layers & 1) != 0) {
      server.wrap_in_tls(settings.accept_as(name, Alpn::http1, leaves));
      client.wrap_in_tls(trusting.connect_to(name, Alpn::http1));
    }
    if ((layers & 2) != 0) {
      server.start_tls(settings.accept_as(name, Alpn::http1, leaves));
      client.start_tls(trusting.connect_to(name, Alpn::http1));
    }
    const std::string body(size_t{2} << 20, 'x');
    server.out().append(body);
    size_t arrived = 0;
    for (int round = 0; round < 1000 && arrived < body.size(); ++round) {
      for (Connection* each : {&client, &server}) {
        loop.poll();
        if (each->tls() != nullptr && !each->tls()->established()) CHECK(each->shake_hands());
        const size_t waiting = each->unsent();
        each->fill();
        if (arrived > 0) CHECK(each->unsent() == waiting);
        each->flush();
      }
      arrived += client.in().size();
      client.in().clear();
    }
    CHECK(arrived == body.size());
  }
}

}  // namespace weir
