#include "proxy/filters/decode.hpp"
#include "proxy/filters/mask.hpp"
#include "scan/clean_fields.hpp"
#include "tests/unit/proxy/filter_fixture.hpp"
#include "tests/unit/scan/samples.hpp"

namespace weir {

TEST_CASE_FIXTURE(Filters, "rules: the verdict, and then what the connection had against it") {
  const auto judge = [&](ChainDriver& one) {
    return outcome(RulesFilter(one.request).on_request_head(one.context, one.head));
  };
  CHECK(judge(request("GET /", "read.test")) == "continue");
  CHECK(judge(request("PUT /", "read.test")) == "method_not_allowed");
  CHECK(judge(request("GET /", "read.test", kChunked)) == "body_not_allowed");
  for (const std::string name : {"open.test", "other.test"}) {
    request("GET /", name).request.refusal = Refusal{Reason::name_mismatch, {}, {}};
    CHECK(judge(*driver) == (name == "open.test" ? "name_mismatch" : "host_not_allowed"));
  }
}

TEST_CASE_FIXTURE(Filters,
                  "scan head: a secret anywhere in it is refused, and is not in the record") {
  const auto scan = [&](const std::string& start, const std::string& fields) {
    ChainDriver& one = judged(start, "open.test", fields);
    HeadScanFilter filter(one.request);
    return outcome(one.settle([&] { return filter.on_request_head(one.context, one.head); }));
  };
  const std::string filler(5000, ',');
  CHECK(scan("GET /plain" + filler, "") == "continue");
  CHECK(driver->yields > 1);
  CHECK(contains(record(), "/plain" + filler));
  CHECK(scan("GET /" + filler + value, "") == "secret_found");
  CHECK(contains(record(), R"("path":"[redacted]")"));
  CHECK(scan("GET /kept" + filler, "X: " + to_base64(value) + "\r\n") == "secret_found");
  CHECK(contains(record(), "/kept" + filler));
  CHECK(scan("GET /", "User-Agent: " + value + "\r\n") == "secret_found");
  CHECK(!contains(record(), value));
}

TEST_CASE_FIXTURE(Filters, "scan head: only a field that was clean is spared a second scan") {
  CleanFields clean;
  const auto scan = [&](const std::string& fields) {
    ChainDriver& one = judged("GET /", "open.test", fields);
    one.request.clean_fields = &clean;
    HeadScanFilter filter(one.request);
    return outcome(one.settle([&] { return filter.on_request_head(one.context, one.head); }));
  };
  const auto unknown = [&](const std::string& fields) {
    size_t count = 0;
    const RequestHead head = head_of("GET /", "open.test", fields);
    for (const Fields::Field field : head.fields)
      count += clean.includes(field, policy->detector_set()) ? 0U : 1U;
    return count;
  };
  const std::string fine = "A: " + to_upper(value) + "\r\nB: a value of some length\r\n";
  CHECK(unknown(fine) == 2);
  CHECK(scan(fine) == "continue");
  CHECK(unknown(fine) == 0);

  const std::string bomb =
      to_base64(samples::deflated(samples::deflated(std::string(4 << 20, 'a'))));
  for (const std::string& bad : {"A: " + value, value + ": 2", "C: " + bomb}) {
    CAPTURE(bad);
    for (int again = 0; again < 2; ++again) CHECK(scan(fine + bad + "\r\n") != "continue");
    CHECK(unknown(fine + bad + "\r\n") == 1);
  }

  // A key's ID is harmless in a form's field, which two header fields must not pass for.
  const std::string id = std::string("X-Id: %0d%0a%0d%0a%41KIA") + "QWERTYUIOPLKJHGF\r\n";
  CHECK(scan("X-Pad: awsaccesskeyid\r\n" + id) == "secret_found");
  CHECK(scan(id) == "secret_found");

  // What a connection keeps is bounded.
  const std::string large = "L: " + std::string(5000, ',') + "\r\n";
  CHECK(scan(large + fine) == "continue");
  CHECK(unknown(large + fine) == 1);
  std::string many;
  for (int i = 0; i < 100; ++i) many += "N: a value of some length " + std::to_string(i) + "\r\n";
  CHECK(scan(many) == "continue");
  CHECK(unknown(many) == 100 - 32);
}

TEST_CASE_FIXTURE(Filters,
                  "a head or a name that expands far costs work in proportion to its own size") {
  const std::string bomb =
      to_base64(samples::deflated(samples::deflated(std::string(4 << 20, 'a'))));
  REQUIRE(bomb.size() < 400);
  CHECK(outcome(request("GET /?" + bomb, "open.test").run()) == "over_limit");
  // Each yield stands for a block at the most.
  CHECK(driver->yields < 1000);

  std::string name;
  for (size_t at = 0; at < bomb.size(); at += 60) name += bomb.substr(at, 60) + ".";
  CHECK(policy->detector_set().scan_name(name + "a.test", [](const Match&) {}) ==
        ScanError::too_large);
  CHECK(policy->detector_set().redact(name));
}

TEST_CASE_FIXTURE(Filters,
                  "scan body: it yields, gives only what it has scanned, and reads trailers") {
  ChainDriver& one = judged("POST /", "open.test", kChunked);
  BodyScanFilter filter(one.request);
  REQUIRE(outcome(filter.on_request_head(one.context, one.head)) == "continue");
  const auto feed = [&](const std::string& text, bool last) {
    in.append(text);
    return outcome(one.settle([&] { return filter.on_request_body(one.context, in, out, last); }));
  };
  const std::string clean = std::string(20000, ' ') + "{}";
  CHECK(feed(clean + value.substr(0, 9), false) == "continue");
  CHECK(one.yields >= 9);
  CHECK(out.view() == clean);
  SUBCASE("the rest of the secret") {
    CHECK(feed(value.substr(9), true) == "secret_found");
    CHECK(out.view() == clean);
  }
  SUBCASE("a secret in a trailer") {
    CHECK(feed("", true) == "continue");
    Fields trailers;
    trailers.add("x", value);
    CHECK(outcome(one.settle([&] { return filter.on_request_trailers(one.context, trailers); })) ==
          "secret_found");
  }
}

TEST_CASE_FIXTURE(Filters, "budget: each piece and each retry is charged before it goes on") {
  ChainDriver& one = judged("POST /", "small.test", kChunked);
  BudgetFilter filter(one.request);
  CHECK(outcome(filter.on_request_head(one.context, one.head)) == "continue");
  in.append(std::string(150, 'a'));
  CHECK(outcome(filter.on_request_body(one.context, in, out, false)) == "continue");
  CHECK(filter.on_retry(one.context, 150).value().reason == Reason::over_budget);
  in.append(std::string(150, 'b'));
  CHECK(outcome(filter.on_request_body(one.context, in, out, false)) == "over_budget");
  CHECK(out.view() == std::string(150, 'a'));
}

TEST_CASE_FIXTURE(Filters,
                  "decode: it rewrites the head, gives a block at a time, and faults on damage") {
  ChainDriver& one = judged("GET /", "api.test");
  DecodeFilter filter;
  ResponseHead unknown = response_with("Content-Encoding: lzma\r\n");
  CHECK(outcome(filter.on_response_head(one.context, unknown)) == "http_response_content_coding");
  ResponseHead head = response_with("Content-Encoding: gzip\r\nContent-Length: 9\r\n");
  REQUIRE(outcome(filter.on_response_head(one.context, head)) == "continue");
  CHECK((!head.content_length && !head.fields.find("content-encoding")));

  const std::string packed = samples::deflated(std::string(1 << 20, 'a'));
  for (const bool is_whole : {true, false}) {
    in.append(is_whole ? packed : packed.substr(0, 100));
    size_t total = 0;
    const Step step = one.settle([&] {
      Step next = filter.on_response_body(one.context, in, out, !is_whole);
      REQUIRE(out.size() <= 2 * CpuAllowance::kMaxBlock);
      total += out.size();
      out.clear();
      return next;
    });
    CHECK(outcome(step) == (is_whole ? "continue" : "http_response_content_coding"));
    CHECK((total == 1 << 20) == is_whole);
  }
}

TEST_CASE_FIXTURE(Filters,
                  "mask secrets: in the head, across pieces of the body, and in trailers") {
  ChainDriver& one = judged("GET /", "api.test");
  MaskFilter filter({kRealValue});
  const std::string stars(value.size(), '*');
  ResponseHead head = response_with("X: " + value + "\r\n");
  CHECK(outcome(filter.on_response_head(one.context, head)) == "continue");
  CHECK(head.fields.find("x") == stars);
  in.append("<" + value.substr(0, 5));
  CHECK(outcome(filter.on_response_body(one.context, in, out, false)) == "continue");
  CHECK(out.view() == "<");
  in.append(value.substr(5) + ">");
  CHECK(outcome(filter.on_response_body(one.context, in, out, true)) == "continue");
  CHECK(out.view() == "<" + stars + ">");
  Fields trailers;
  trailers.add("y", value);
  CHECK(outcome(filter.on_response_trailers(one.context, trailers)) == "continue");
  CHECK(trailers.find("y") == stars);
}

}  // namespace weir
