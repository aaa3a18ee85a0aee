#include "policy/limits.hpp"
#include "tests/unit/support.hpp"

namespace weir {

TEST_CASE("sizes load as people write them, and nothing else does") {
  CHECK(Budget::parse_size("10MB").amount == 10'000'000);
  CHECK(Budget::parse_size("10 MiB").amount == 10 << 20);
  CHECK(Budget::parse_size("1048576").size_text() == "1MiB");
  CHECK(Budget::parse_size("10mb/h").size_text() == "10MB/hour");
  CHECK(Budget::parse_size("1.5GiB / day").size_text() == "1536MiB/day");
  CHECK(Budget::parse_size("0").size_text() == "0B");
  CHECK(!Budget::parse_size("None").limits());
  CHECK(Budget::parse_count("256/hour").count_text() == "256/hour");
  for (const char* bad : {"", "MB", "-1", "10M", "1,000", "1.000", "1e9", "inf", "10MB/",
                          "10MB/week", "99999999TiB"}) {
    CAPTURE(bad);
    CHECK_THROWS_AS(Budget::parse_size(bad), InputError);
  }
  CHECK_THROWS_AS(Budget::parse_count("1MB"), InputError);
}

TEST_CASE("no period of the budget's length ever carries more than the budget") {
  Ledger ledger;
  const std::vector<Limit> limits = {{"a", {1000, 60}, "a"}};
  std::vector<uint64_t> sent_at;
  for (uint64_t now = 0; now < 600'000; now += 37) {
    if (ledger.room(limits, now).bytes < 10) continue;
    ledger.spend(limits, 10, now);
    sent_at.push_back(now);
  }
  CHECK(sent_at.size() >= 900);
  for (size_t i = 100; i < sent_at.size(); ++i) CHECK(sent_at[i] - sent_at[i - 100] >= 60'000);
}

TEST_CASE("every budget that applies is charged once, and a changed amount keeps what was spent") {
  Ledger ledger;
  const std::vector<Limit> limits = {{"a", {100}, "a"}, {"a", {90}, "twin"}, {"", {500}, "top"}};
  ledger.spend(limits, 60, 0);
  CHECK(ledger.room(limits, 1'000'000'000).bytes == 30);
  CHECK(ledger.room(limits, 0).tightest->rule == "twin");
  CHECK(ledger.room(std::span(limits).last(1), 0).bytes == 440);
  CHECK(ledger.room(std::vector<Limit>{{"a", {70, 3600}, "a"}}, 5).bytes == 10);
}

TEST_CASE("a name is counted once, and forgotten a period after its last use") {
  Ledger ledger;
  const std::vector<Limit> limits = {{"x.test", {2, 60}, "rule"}};
  CHECK(ledger.count_name(limits, "a", 0) == nullptr);
  CHECK(ledger.count_name(limits, "b", 0) == nullptr);
  CHECK(ledger.count_name(limits, "c", 1000) != nullptr);
  CHECK(ledger.count_name(limits, "a", 50'000) == nullptr);
  CHECK(ledger.count_name(limits, "c", 61'000) == nullptr);
  CHECK(ledger.count_name(limits, "b", 62'000) != nullptr);
}

TEST_CASE("a journal, and a snapshot of it, restore what was spent") {
  const std::vector<Limit> limits = {{"{host: a, paths: [/x]}", {5000, 60}, "a"},
                                     {"life", {9000}, "b"}};
  std::string journal;
  Ledger ledger;
  ledger.set_journal(&journal);
  for (uint64_t now = 1; now <= 1000; ++now) ledger.spend(limits, 3, now);
  CHECK(ledger.count_name(limits, "a.test", 5) == nullptr);
  for (const std::string& lines : {journal, ledger.snapshot()}) {
    Ledger restored;
    for (const std::string_view line : split(trim(lines), '\n')) REQUIRE(restored.replay(line));
    CHECK(restored.room(limits, 2000).bytes == 2000);
    CHECK(restored.room(limits, 70'000).bytes == 5000);
    CHECK(restored.room(std::span(limits).last(1), 70'000).bytes == 6000);
    CHECK(restored.count_name(std::vector<Limit>{{"life", {1}, "b"}}, "b.test", 9) != nullptr);
  }
}

TEST_CASE("scan comes from the narrowest host, and a preset's rules share one budget") {
  const std::string rules = R"(
allow:
  - {host: .a.test, scan: alert}
  - {host: quiet.a.test, scan: off}
  - {host: tie.a.test, scan: off}
  - {host: tie.a.test, scan: block}
  - b.test
  - preset: anthropic
  - preset: pypi
)";
  const auto mode = [&](const std::string& name, const std::string& top = "") {
    const auto policy = policy_of(rules + top);
    return scan_mode(*policy, decide(*policy, Target::connection({host(name), 443})));
  };
  CHECK(mode("x.a.test") == ScanMode::alert);
  CHECK(mode("quiet.a.test") == ScanMode::off);
  CHECK(mode("tie.a.test") == ScanMode::block);
  CHECK(mode("b.test") == ScanMode::block);
  CHECK(mode("api.anthropic.com") == ScanMode::block_own_secrets);
  CHECK(mode("api.anthropic.com", "scan: alert") == ScanMode::alert);

  const auto policy = policy_of(rules);
  const auto limits = [&](const std::string& name) {
    return upload_limits(*policy, decide(*policy, Target::connection({host(name), 443})));
  };
  CHECK(limits("b.test").empty());
  CHECK(limits("pypi.org").at(0).budget.size_text() == "64MiB/hour");
  CHECK(limits("pypi.org").at(0).account == limits("files.pythonhosted.org").at(0).account);
}

TEST_CASE("a replayed journal gives each charge its own time, however many there are") {
  const std::array limits = {Limit{"a", Budget{1'000'000, 1}, "rule"}};
  Ledger first;
  std::string journal;
  first.set_journal(&journal);
  constexpr uint64_t kCharges = 20'000;
  for (uint64_t now = 1; now <= kCharges; ++now) first.spend(limits, 10, now);
  Ledger second;
  for (std::string_view rest = journal; !rest.empty();)
    REQUIRE(second.replay(take_until(rest, '\n')));
  CHECK(second.spent(limits[0], kCharges) >= 10'000);
  CHECK(second.spent(limits[0], kCharges) <= 10'200);
}

}  // namespace weir
