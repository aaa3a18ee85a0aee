#include <algorithm>
#include <iostream>

#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/shared_flags.hpp"
#include "policy/question.hpp"
#include "policy/review/exposure.hpp"
#include "policy/review/package_review.hpp"
#include "policy/review/warnings.hpp"

namespace weir {
namespace {

struct Review {
  std::vector<Exposure> exposures;
  std::vector<Warning> warnings;
  std::vector<std::string> notes{};
  std::vector<TestResult> tests{};
  size_t failed = 0;
};

std::string in_words(const Exposure& exposure) {
  std::vector<std::string> words = {exposure.takes_uploads ? "open to uploads" : "download-only"};
  if (exposure.is_passthrough) words.emplace_back("unopened");
  if (!exposure.pinned_to.empty())
    words.push_back("pinned to " + join(exposure.pinned_to, " and "));
  words.push_back(exposure.budget.empty() ? "no budget" : "budgeted at " + exposure.budget);
  words.insert(words.end(), exposure.constraints.begin(), exposure.constraints.end());
  if (!exposure.relay.empty()) words.push_back("relays to third parties: " + exposure.relay);
  words.insert(words.end(), exposure.loosenings.begin(), exposure.loosenings.end());
  return join(words, "; ");
}

std::string counted(size_t count, const std::string& noun) {
  return std::to_string(count) + " " + noun + (count == 1 ? "" : "s");
}

void print_text(const Review& review) {
  if (!review.exposures.empty()) std::cout << "What can leave:\n";
  for (const Exposure& exposure : review.exposures) {
    std::cout << "  " << exposure.place << ": " << printable(exposure.rule) << "\n      "
              << printable(in_words(exposure)) << '\n';
  }
  if (!review.notes.empty()) std::cout << "Packages:\n";
  for (const std::string& note : review.notes) std::cout << "  " << printable(note) << '\n';
  std::cout << '\n';
  for (const Warning& warning : review.warnings) {
    std::cout << warning.place << ": warning: " << printable(warning.message) << " ["
              << warning.code << "]\n";
  }
  for (const TestResult& result : review.tests) {
    if (!result.passed()) std::cout << printable(result.complaint()) << '\n';
  }
  std::cout << counted(review.tests.size(), "test") << ", " << review.failed << " failed, "
            << counted(review.warnings.size(), "warning") << '\n';
}

void print_json(const Review& review, bool ok) {
  using Json = nlohmann::ordered_json;
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  Json out = {
      {"ok", ok}, {"rules", Json::array()}, {"warnings", Json::array()}, {"tests", Json::array()}};
  for (const Exposure& e : review.exposures) {
    out["rules"].push_back({{"place", e.place},
                            {"rule", e.rule},
                            {"download_only", !e.takes_uploads},
                            {"open_to_uploads", e.takes_uploads},
                            {"unopened", e.is_passthrough},
                            {"pinned_to", e.pinned_to},
                            {"budget", or_null(e.budget)},
                            {"relays", or_null(e.relay)},
                            {"loosenings", e.loosenings},
                            {"constraints", e.constraints}});
  }
  out["notes"] = review.notes;
  for (const Warning& w : review.warnings) {
    out["warnings"].push_back({{"place", w.place}, {"code", w.code}, {"message", w.message}});
  }
  for (const TestResult& r : review.tests) {
    out["tests"].push_back({{"place", r.test.place},
                            {"test", r.asked()},
                            {"passed", r.passed()},
                            {"outcome", r.outcome()}});
  }
  std::cout << out.dump(-1, ' ', true, Json::error_handler_t::replace) << '\n';
}

}  // namespace

int lint_command(CommandLine& line) {
  bool strict = false;
  bool as_json = false;
  std::vector<std::string> files;
  line.positionals("FILE", files, "the same as --policy", false);
  PolicyFlags policy_flags(line);
  line.flag("--strict", strict, "Exit with 1 for a warning too");
  line.flag("--json", as_json, "Print one JSON object");
  const StateFlag state(line);
  line.parse();
  for (const std::string& file : files) policy_flags.set_file(file);
  if (!policy_flags.given()) throw InputError("name a policy: weir lint --policy FILE");

  const auto policy = policy_flags.load().policy;
  Review review{exposures(*policy), warnings_about(*policy)};
  AdvisoryStore advisories(policy->packages().advisories.empty() ? "" : state.advisories());
  advisories.load_all(*policy);
  const PackageReview packages(*policy, advisories.finder(), std::time(nullptr));
  review.notes = packages.notes;
  std::ranges::copy(packages.warnings, std::back_inserter(review.warnings));
  for (const PolicyTest& test : policy->tests()) {
    review.tests.push_back({test, ask(*policy, test.question, advisories.finder())});
    if (!review.tests.back().passed()) ++review.failed;
  }
  const bool ok = review.failed == 0 && (!strict || review.warnings.empty());
  if (as_json) {
    print_json(review, ok);
  } else {
    print_text(review);
  }
  return ok ? 0 : 1;
}

}  // namespace weir
