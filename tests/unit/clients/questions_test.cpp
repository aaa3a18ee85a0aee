#include "clients/questions.hpp"

#include "clients/synthetic_addresses.hpp"
#include "tests/unit/support.hpp"

namespace weir {
namespace {

bool is_asked_about(const std::string& name, uint16_t port = 443) {
  const auto policy =
      load_policy({.file_text = "deny: [denied.test]\nallow: []", .ask_seconds = 60});
  const Destination to{host(name), port};
  const Target target = Target::connection(to);
  return may_ask_about(*policy, target, explain(target, decide(*policy, target)));
}

}  // namespace

TEST_CASE("nobody is asked to open what is denied, private or the host's") {
  CHECK(is_asked_about("new.test"));
  CHECK(is_asked_about("93.184.216.34"));
  for (const char* name : {"denied.test", "10.0.0.1", "169.254.169.254", "127.0.0.1", "[::1]",
                           "[fd00::1]", "[64:ff9b::10.0.0.1]", "host.weir.internal"}) {
    CAPTURE(name);
    CHECK_FALSE(is_asked_about(name));
  }
}

TEST_CASE("an approval for once lifts neither a deny rule nor a ceiling, nor opens an address") {
  const auto ceiling = load_policy({.file_text = "allow: [.ok.test]", .is_ceiling = true});
  const auto policy = load_policy({.file_text = "deny: [bad.ok.test]\nallow: []"}, ceiling);
  const auto verdict_on = [&](const Host& name) {
    return decide(*policy, {Target::Kind::connection, &name, 443, nullptr, Passage::raw});
  };
  CHECK(verdict_on(host("bad.ok.test")).reason == Reason::deny_rule);
  CHECK(verdict_on(host("other.test")).by_ceiling);
  const Destination to{host("ok.test"), 443};
  const Verdict approved = verdict_on(to.host);
  CHECK((approved.allowed() && approved.passage == Passage::inspected));
  CHECK_FALSE(decide_address(*policy, Target::connection(to), approved, ip("10.0.0.1")).allowed());
}

TEST_CASE("an approval for once does not borrow the private networks of another rule") {
  const auto policy =
      policy_of("allow: [{host: a.test, methods: [GET], private_networks: [10.0.0.0/8]}]");
  const Host name = host("a.test");
  const auto reaches = [&](const char* method, const char* address) {
    const Request request{method, "/", ""};
    const Target target{Target::Kind::request, &name, 443, &request, Passage::inspected};
    return decide_address(*policy, target, decide(*policy, target), ip(address)).allowed();
  };
  CHECK(reaches("GET", "10.0.0.1"));
  CHECK(reaches("POST", "93.184.216.34"));
  CHECK_FALSE(reaches("POST", "10.0.0.1"));
}

TEST_CASE("an answer for once passes only a request like the one that was shown") {
  Questions questions;
  const PendingQuestion shown{.request = "GET /", .rule = "a.test"};
  const PendingQuestion other{.request = "GET /?data=*", .rule = "a.test"};
  const std::string id = questions.ask(shown, 0, 0)->id();
  const auto folded = questions.ask(other, 0, 0);
  questions.settle(id, Questions::Answer::once, "admin", 0);
  CHECK(folded->answer() == Questions::Answer::ask_again);
  CHECK(questions.ask(other, 1, 0)->answer() == Questions::Answer::awaited);
  CHECK(questions.ask(shown, 1, 0)->answer() == Questions::Answer::once);
}

TEST_CASE("names that no rule allows cannot use up the synthetic addresses") {
  SyntheticAddresses addresses(Network::parse("198.18.0.0/16"));
  size_t given = 0;
  for (size_t i = 0; i < 2 * SyntheticAddresses::kMaxStrangers; ++i) {
    const Host name = host("h" + std::to_string(i) + ".test");
    if (addresses.has_room_for_stranger(name) && addresses.assign(name)) ++given;
  }
  CHECK(given == SyntheticAddresses::kMaxStrangers);
  CHECK(addresses.has_room_for_stranger(host("h0.test")));
  CHECK(addresses.assign(host("allowed.test")));
}

TEST_CASE("questions that are abandoned at once still come no faster than their limit") {
  constexpr int64_t kPatience = 120'000;
  const auto policy = policy_of("allow: []");
  Questions questions;
  size_t asked = 0;
  for (int64_t now = 0; now < 3 * kPatience; now += 100) {
    if (questions.ask({.rule = "h" + std::to_string(now) + ".test"}, now, kPatience)) ++asked;
  }
  CHECK(asked == 3 * Questions::kMaxOpen);
  CHECK(questions.list(*policy, 3 * kPatience).size() == Questions::kMaxOpen);
  CHECK(questions.list(*policy, (3 * kPatience) + Questions::kLifetimeMs).empty());
}

TEST_CASE("an answer for once that no retry has used is forgotten") {
  Questions questions;
  const std::string id = questions.ask({.rule = "a.test"}, 0, 0)->id();
  questions.settle(id, Questions::Answer::once, "admin", 0);
  const int64_t later = Questions::kLifetimeMs + 1;
  SUBCASE("with no retry") {}
  SUBCASE("with one in time") {
    CHECK(questions.ask({.rule = "a.test"}, 1, 0)->answer() == Questions::Answer::once);
  }
  CHECK(questions.ask({.rule = "a.test"}, later, 0)->answer() == Questions::Answer::awaited);
}

}  // namespace weir
