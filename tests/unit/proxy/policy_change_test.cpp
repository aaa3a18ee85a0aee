#include "clients/relays.hpp"
#include "dns/message.hpp"
#include "policy/host_service.hpp"
#include "proxy/downstream/http1_session.hpp"
#include "proxy/downstream/protocol_sniffer.hpp"
#include "tests/unit/proxy/fixture.hpp"

namespace weir {

TEST_CASE_FIXTURE(Proxy,
                  "a CONNECT that was throttled is judged by the policy of when it goes on") {
  client.sandbox->trusts_gateway = false;
  client.sandbox->policy.store(
      policy_of("allow: [{host: '" + origin.text() + "', protocol: tcp}]"));
  const auto connect_while_throttled = [&](Wire& wire) {
    writer.quota().charge(client.id, 40 * kLogRate, loop.now());
    Task& first_owner = loop.spawn<Placeholder>(loop);
    loop.spawn<ProtocolSniffer>(context, client, Connection(first_owner, std::move(wire.proxy_end)),
                                Destination{Host(origin.address), origin.port}, RequestHead());
    wait(std::chrono::seconds(1));
    REQUIRE(wire.heard() == "");
  };
  Wire allowed;
  connect_while_throttled(allowed);
  wait(std::chrono::minutes(1));
  const Fd at_origin = accept_at_origin();
  CHECK(allowed.heard().starts_with("HTTP/1.1 200"));

  Wire revoked;
  connect_while_throttled(revoked);
  client.sandbox->policy.store(policy_of("allow: [other.test]"));
  loop.tell_of_policy_change(client.sandbox.get());
  wait(std::chrono::minutes(1));
  CHECK(revoked.heard().starts_with("HTTP/1.1 403"));
  CHECK(::accept(listener.get(), nullptr, nullptr) == -1);
}

TEST_CASE_FIXTURE(Proxy, "a dial does not go on to an address that has been closed meanwhile") {
  const std::string where = "a.test:" + std::to_string(origin.port);
  const auto answer = [&](uint16_t type, std::vector<IpAddress> addresses) {
    cache.store(
        AnswerCache::key("a.test", type),
        std::make_shared<const Answer>(Answer{Answer::Status::answered, std::move(addresses),
                                              loop.now() + std::chrono::hours(1)}));
  };
  answer(kTypeA, {origin.address});
  answer(kTypeAaaa, {});
  const std::string allowed = "allow: ['" + where + "']\n";
  for (const bool closes : {false, true}) {
    client.sandbox->policy.store(policy_of(allowed + "private_networks: [127.0.0.1]"));
    const Destination to{host("a.test"), origin.port};
    RequestContext request(context, client, "tunnel");
    REQUIRE(!request.judge(Target::connection(to)));
    // With its queue full, the origin leaves a dial unanswered.
    ::listen(listener.get(), 0);
    const Fd in_the_queue = start_connecting(origin);
    Dial dial(loop.spawn<Placeholder>(loop), context, request, to);
    REQUIRE(!dial.advance());

    if (closes) client.sandbox->policy.store(policy_of(allowed));
    const auto outcome = dial.advance();
    CHECK(outcome.has_value() == closes);
    if (outcome) CHECK(std::get<Refusal>(*outcome).reason == Reason::private_address);
    accept_at_origin();
  }
}

TEST_CASE_FIXTURE(Proxy, "a relay that takes no connection holds up only the requests for it") {
  const ScratchFolder folder;
  client.sandbox->id = "abc";
  client.sandbox->relay_folder = folder.path();
  const std::string where = "host.docker.internal:8080";
  client.sandbox->policy.store(policy_of("allow: ['" + where + "']"));
  const Fd relay = listen_unix(folder.path() / host_service_socket("abc", 8080));
  ::listen(relay.get(), 0);

  std::array<Wire, 3> wires;
  for (Wire& wire : wires) {
    loop.spawn<Http1Session>(context, client, accept(wire));
    write_all(wire.peer.get(), "GET http://" + where + "/ HTTP/1.1\r\nHost: " + where + "\r\n\r\n");
    wait({});
  }
  std::string first;
  CHECK((read_some(Fd(::accept(relay.get(), nullptr, nullptr)).get(), first) &&
         first.starts_with("GET / ")));
  wait(std::chrono::seconds(1));
  wait(std::chrono::seconds(20));
  // One of the other two got the place in the queue.
  CHECK((wires[1].heard() + wires[2].heard()).starts_with("HTTP/1.1 504"));
}

TEST_CASE("a grant ends by its own time, with nobody to end it") {
  const auto granted = policy_of("allow: [a.test]");
  const auto after = policy_of("allow: [b.test]");
  PolicySchedule schedule;
  schedule.replace({{granted, unix_milliseconds() + 3'600'000}, {after}});
  CHECK(schedule.load() == granted);
  schedule.replace({{granted, unix_milliseconds()}, {after}});
  CHECK(schedule.load() == after);
}

}  // namespace weir
