#include "base/memory.hpp"
#include "tests/unit/proxy/filter_fixture.hpp"
#include "tests/unit/scan/samples.hpp"

namespace weir {
namespace {

// Pauses at each head until it is told to go on, or holds a request's head for its body.
class Waiter final : public Filter {
 public:
  Waiter(ProxiedRequest& request, Pause pause) : request_(request), pause_(std::move(pause)) {}
  std::string_view name() const override { return "waiter"; }

  Step on_request_head(RequestContext& /*context*/, RequestHead& head) override {
    if (request_.whole_body) head.fields.add("X-Size", std::to_string(request_.whole_body->size()));
    return may_go_on || request_.whole_body ? Step(Continue()) : pause_;
  }
  Step on_response_head(RequestContext& /*context*/, ResponseHead& head) override {
    head.status = 203;
    return may_go_on ? Step(Continue()) : pause_;
  }

  bool may_go_on = false;

 private:
  ProxiedRequest& request_;
  Pause pause_;
};

}  // namespace

TEST_CASE_FIXTURE(Filters, "the chain scans before it injects, and decodes before it masks") {
  ChainDriver& one = request("POST /", "api.test", kChunked + "X-Api-Key: the-placeholder\r\n");
  REQUIRE(outcome(one.run()) == "continue");
  CHECK(one.head.fields.find("x-api-key") == value);
  CHECK(outcome(one.send("some text")) == "continue");
  CHECK(outcome(one.end()) == "continue");
  CHECK(one.upstream == "some text");
  ResponseHead head = response_with("Content-Encoding: gzip\r\n");
  CHECK(outcome(one.respond(head, samples::deflated("<" + value + ">"), 3)) == "continue");
  CHECK(one.downstream == "<" + std::string(value.size(), '*') + ">");
}

TEST_CASE_FIXTURE(Filters, "a plain response meets no filter") {
  ChainDriver& one = request("GET /", "open.test");
  REQUIRE(outcome(one.run()) == "continue");
  CHECK(!one.chain.filters_response(response_with("Content-Encoding: lzma\r\n")));
}

TEST_CASE_FIXTURE(Filters, "a refused head is still scanned, and is never released") {
  CHECK(outcome(request("GET /" + value, "other.test").run()) == "secret_found");
  CHECK(!driver->chain.head_is_released());
  ChainDriver& one = request("GET /" + std::string(9000, ','), "other.test");
  CHECK(outcome(one.chain.run_request()) == "pause");
  CHECK(one.chain.pending_refusal()->reason == Reason::host_not_allowed);
  CHECK(outcome(one.run()) == "host_not_allowed");
  CHECK(!one.chain.head_is_released());
}

TEST_CASE_FIXTURE(Filters, "a head's scan that has yielded ends once the memory share is spent") {
  limiter.emplace(ShareLimits{.memory = 1 << 20});
  ChainDriver& one = request("GET /" + std::string(9000, ','), "open.test");
  REQUIRE(outcome(one.chain.run_request()) == "pause");
  const MemoryScope scope(one.client.id);
  in.append(std::string(1 << 20, 'x'));
  CHECK(outcome(one.run()) == "over_limit");
  CHECK(!one.chain.head_is_released());
}

TEST_CASE_FIXTURE(Filters, "nothing passes a paused filter, until it goes on or its time is up") {
  ChainDriver& one = request("POST /", "open.test", kChunked);
  Waiter waiter(one.request, {Pause::Until::resumed});
  one.chain.insert(waiter);
  CHECK(outcome(one.run()) == "pause");
  CHECK((!one.chain.head_is_released() && !one.chain.wants_request_body()));
  SUBCASE("it expires") {
    CHECK(outcome(one.chain.expire_request()) == "over_limit");
    CHECK(!one.chain.head_is_released());
  }
  SUBCASE("it goes on, and rewrites the response") {
    waiter.may_go_on = true;
    CHECK(outcome(one.run()) == "continue");
    CHECK((one.chain.head_is_released() && one.chain.wants_request_body()));
    ResponseHead head = response_with("");
    REQUIRE(one.chain.filters_response(head));
    waiter.may_go_on = false;
    CHECK(outcome(one.chain.run_response_head(head)) == "pause");
    waiter.may_go_on = true;
    CHECK(outcome(one.chain.run_response_head(head)) == "continue");
    CHECK(head.status == 203);
  }
}

TEST_CASE_FIXTURE(Filters,
                  "a head that waits for its body leaves only once all of that has passed") {
  ChainDriver& one = request("POST /", "open.test", kChunked);
  Waiter waiter(one.request, {.until = Pause::Until::whole_body, .max_body = 100});
  one.chain.insert(waiter);
  CHECK(outcome(one.run()) == "pause");
  CHECK(one.chain.wants_request_body());
  CHECK(outcome(one.send("{}\n")) == "pause");
  bool passes = false;
  SUBCASE("it is clean") {
    CHECK(outcome(one.end()) == "continue");
    CHECK(one.head.fields.find("x-size") == "3");
    passes = true;
  }
  SUBCASE("a later filter finds a secret at its end") {
    CHECK(outcome(one.send(value)) == "pause");
    CHECK(outcome(one.end()) == "secret_found");
  }
  SUBCASE("it is past the limit") {
    CHECK(outcome(one.send(std::string(98, ' '))) == "over_limit");
  }
  CHECK(one.chain.head_is_released() == passes);
  CHECK(one.upstream == (passes ? "{}\n" : ""));
}

TEST_CASE_FIXTURE(Filters, "a GET whose body may yet be empty is judged by how its stream ends") {
  ChainDriver& one = request("GET /", "read.test", kChunked);
  one.request.body_may_be_empty = true;
  CHECK(outcome(one.run()) == "pause");
  Fields trailers;
  trailers.add("x", "y");
  SUBCASE("with nothing") {
    CHECK(outcome(one.end()) == "continue");
    CHECK((one.chain.head_is_released() && !one.head.has_body()));
  }
  SUBCASE("with a byte") {
    CHECK(outcome(one.send("x")) == "pause");  // for the rest, which is scanned
    CHECK(outcome(one.end()) == "body_not_allowed");
  }
  SUBCASE("with trailers") { CHECK(outcome(one.end(trailers)) == "body_not_allowed"); }
  SUBCASE("never") {
    CHECK(outcome(one.chain.expire_request()) == "pause");
    CHECK(outcome(one.chain.expire_request()) == "body_not_allowed");
  }
  SUBCASE("under a policy that has changed meanwhile") {
    one.client.sandbox->policy.store(policy_of("allow: [open.test]"));
    CHECK(outcome(one.end()) == "host_not_allowed");
  }
}

TEST_CASE_FIXTURE(Filters, "a decoder's window comes out of the sandbox's memory") {
  // Brotli for 15 MiB of zeros, in a window of 16.
  const std::string bomb("\x9f\xff\xff\xef\x00\x24\x00\xe2\xb1\x40\x72\xef\xdf\x01", 14);
  const MemoryScope scope(ClientId{1});
  for (const uint64_t mib : {8U, 64U}) {
    limiter.emplace(ShareLimits{.memory = mib << 20});
    ChainDriver& one = request("POST /", "open.test", kChunked + "Content-Encoding: br\r\n");
    REQUIRE(outcome(one.run()) == "continue");
    CHECK(outcome(one.send(bomb)) == (mib == 8 ? "over_limit" : "continue"));
  }
}

}  // namespace weir
