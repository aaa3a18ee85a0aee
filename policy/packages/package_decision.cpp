#include "policy/packages/package_decision.hpp"

#include <algorithm>

#include "scan/pattern.hpp"

namespace weir {
namespace {

template <class Judge>
std::optional<Refusal> by_both(const Policy& policy, Judge judge) {
  std::optional<Refusal> refusal;
  for (const Policy* above = policy.ceiling(); above != nullptr && !refusal;
       above = above->ceiling())
    refusal = judge(above->packages());
  if (!refusal) return judge(policy.packages());
  refusal->cause.insert(0, "under the gateway's ceiling, ");
  refusal->rule.insert(0, "ceiling ");
  refusal->remedy.clear();
  return refusal;
}

Refusal of_package(Reason reason, const Package& package, std::string cause, std::string rule,
                   bool can_be_excused) {
  const bool has_remedy = can_be_excused && !package.version.empty();
  return {reason, package.purl(), std::move(cause), has_remedy ? "--allow " + package.purl() : "",
          std::move(rule)};
}

std::string age_in_words(int64_t seconds) {
  constexpr int64_t kHour = 3600;
  constexpr int64_t kDay = 24 * kHour;
  if (seconds >= 2 * kDay) return std::to_string(seconds / kDay) + " days";
  return seconds >= 2 * kHour ? std::to_string(seconds / kHour) + " hours"
                              : std::to_string(std::max<int64_t>(seconds, 0) / 60) + " minutes";
}

// A dash may also stand in a version, or in a platform that the author chose.
std::vector<Package> readings_of_file(const PackageRequest& request) {
  static const Pattern kVersion(R"([0-9]+(?:\.[0-9A-Za-z]+)+)");
  const Package& package = request.package;
  std::vector<Package> readings = readings_of(package);
  if (package.type != PackageType::pypi && package.type != PackageType::gem) return readings;
  const std::vector<std::string_view> parts = split(request.file_name, '-');
  std::string name;
  for (size_t i = 1; i + 1 < parts.size(); ++i) {
    name.append(i == 1 ? "" : "-").append(parts[i - 1]);
    const auto other = kVersion.matches_whole(parts[i])
                           ? Package::make(package.type, name, parts[i])
                           : std::nullopt;
    if (other) readings.push_back(*other);
  }
  return readings;
}

std::optional<Refusal> judge_file(const PackageRules& rules, const PackageRequest& request,
                                  const FindAdvisories& find) {
  const Package& package = request.package;
  const std::vector<Package> readings = readings_of_file(request);
  for (const PackagePattern& denial : rules.deny) {
    if (std::ranges::any_of(readings, [&](const Package& one) {
          return denial.matches(one, PackagePattern::Spelling::any);
        }))
      return of_package(Reason::package_denied, package, "the policy denies this package",
                        denial.place, false);
  }
  if (rules.is_excused(package)) return std::nullopt;
  for (const AdvisorySource& source : rules.advisories) {
    const auto advisories = find(source);
    if (!advisories)
      return of_package(Reason::package_denied, package,
                        "the advisories are not loaded, so it cannot be judged", source.place,
                        false);
    for (const Package& reading : readings) {
      if (const auto id = advisories->find(reading))
        return of_package(Reason::package_malicious, package,
                          "it is reported as malicious, in " + std::string(*id), source.place,
                          false);
    }
  }
  return std::nullopt;
}

std::optional<Refusal> judge_under(const PackageRules& rules, const PackageRequest& request,
                                   const FindAdvisories& find) {
  using Kind = PackageRequest::Kind;
  const Package& package = request.package;
  const bool applies =
      rules.apply_to(package.type) || (request.may_be_of_any_type && !rules.place.empty());
  if (!applies || request.kind == Kind::other) return std::nullopt;
  if (request.kind == Kind::unreadable) {
    return Refusal{Reason::package_denied,
                   request.registry->host,
                   "package rules apply, and this path cannot be read as a package of the type " +
                       std::string(names_of(package.type).in_purl),
                   {},
                   rules.place};
  }
  const std::string unlisted = "it is not listed under only:";
  if (request.kind == Kind::file) {
    if (auto refusal = judge_file(rules, request, find)) return refusal;
    if (!rules.admits(package))
      return of_package(Reason::package_denied, package, unlisted, rules.place, true);
  } else if (package.type == PackageType::golang && !rules.admits({package.type, package.name})) {
    // Its proxy would fetch from whatever origin the name gives. go tries each prefix of an import
    // path, and goes on only after this status.
    Refusal refusal = of_package(Reason::package_denied, package, unlisted, rules.place, true);
    refusal.status = 404;
    return refusal;
  }
  return std::nullopt;
}

}  // namespace

std::optional<PackageRequest> read_package_request(const Policy& policy, const Destination& to,
                                                   std::string_view path) {
  auto request = policy.ceiling() != nullptr ? read_package_request(*policy.ceiling(), to, path)
                                             : std::nullopt;
  return request ? request : read_registry_request(policy.registries(), to, path);
}

std::optional<Refusal> judge_package(const Policy& policy, const PackageRequest& request,
                                     const FindAdvisories& find) {
  return by_both(policy,
                 [&](const PackageRules& rules) { return judge_under(rules, request, find); });
}

std::optional<Refusal> judge_age(const Policy& policy, const Package& package,
                                 std::optional<int64_t> published, int64_t now) {
  return by_both(policy, [&](const PackageRules& rules) -> std::optional<Refusal> {
    const auto wanted = static_cast<int64_t>(rules.min_age_of(package));
    const int64_t age = (now - published.value_or(now)) / 1000;
    if (wanted == 0 || (published ? age >= wanted : rules.allows_undated.value_or(false)))
      return std::nullopt;
    const std::string cause =
        published ? "it is " + age_in_words(age) + " old, and min_age is " + age_in_words(wanted)
                  : "the registry gives no date for it, and the policy does not say undated: allow";
    return of_package(Reason::package_too_new, package, cause, rules.min_age_place, true);
  });
}

bool needs_date(const Policy& policy, const Package& package) {
  return policy.packages().min_age_of(package) > 0 ||
         (policy.ceiling() != nullptr && needs_date(*policy.ceiling(), package));
}

std::vector<AdvisorySource> advisory_sources(const Policy& policy) {
  std::vector<AdvisorySource> all = policy.packages().advisories;
  if (policy.ceiling() != nullptr)
    std::ranges::copy(advisory_sources(*policy.ceiling()), std::back_inserter(all));
  return all;
}

}  // namespace weir
