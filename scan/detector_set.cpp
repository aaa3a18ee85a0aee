#include "scan/detector_set.hpp"

#include <algorithm>
#include <atomic>

#include "base/text.hpp"
#include "scan/scanner.hpp"

namespace weir {
namespace {

std::atomic<uint64_t> sets_made = 0;

}  // namespace

DetectorSet::DetectorSet(std::span<const KnownSecret* const> secrets,
                         std::span<const NamedPattern> patterns)
    : serial_(++sets_made),
      secrets_(secrets.begin(), secrets.end()),
      exact_(secrets, patterns, Pattern::Case::matters),
      folded_(secrets, patterns, Pattern::Case::ignored) {}

Job DetectorSet::scan_both_ways(std::string_view text, const OnMatch& report,
                                ScanAllowance& allowance) const {
  bool found = false;
  const OnMatch note = [&](const Match& match) {
    found = true;
    report(match);
  };
  co_await scan_text(exact_, text, note, allowance);
  if (found) co_return;
  const std::string lower = to_lower(text);
  Scan scan{folded_, report, allowance};
  Layer as_it_stands(scan, {.depth = Layer::kMaxNested, .is_compressed = true});
  co_await as_it_stands.feed_in_blocks(lower, true);
}

Job DetectorSet::scan_name(std::string_view name, const OnMatch& report,
                           ScanAllowance& allowance) const {
  if (name.size() >= folded_.shortest()) co_await scan_both_ways(name, report, allowance);
  // The domain's own labels would run on from a token, and nobody knows how many they are.
  constexpr int kMaxOwnLabels = 5;
  for (int dropped = 0; dropped <= kMaxOwnLabels && name.size() >= folded_.shortest(); ++dropped) {
    std::string joined(name);
    if (std::erase(joined, '.') == 0 || joined.size() < folded_.shortest()) break;
    co_await scan_both_ways(joined, report, allowance);
    name = name.substr(0, name.rfind('.'));
  }
}

ScanError DetectorSet::scan_name(std::string_view name, const OnMatch& report) const {
  if (name.size() < folded_.shortest()) return ScanError::none;
  // For all its readings together. No name has a reason to hold compressed data.
  constexpr uint64_t kNameFactor = 16;
  ScanAllowance allowance{CpuAllowance::unlimited(), ExpansionLimit(kNameFactor * name.size())};
  scan_name(name, report, allowance).run_to_end();
  return allowance.error;
}

Job DetectorSet::search(std::string_view text, CpuAllowance& cpu, bool& found) const {
  found = false;
  const OnMatch note = [&](const Match&) { found = true; };
  auto allowance = ScanAllowance::for_text(cpu, text.size());
  co_await scan_name(text, note, allowance);
  found = found || allowance.error != ScanError::none;
}

bool DetectorSet::is_placeholder(const Match& match) const {
  return match.detector.secret == nullptr &&
         std::ranges::any_of(secrets_, [&](const KnownSecret* secret) {
           return secret->placeholder.find(match.value) != std::string::npos;
         });
}

bool DetectorSet::finds_anything(std::string_view text) const {
  if (text.size() > kMaxSearchedAtOnce) return true;
  bool found = false;
  const ScanError error = scan_name(text, [&](const Match&) { found = true; });
  return found || error != ScanError::none;
}

bool DetectorSet::redact(std::string& text) const {
  if (!finds_anything(text)) return false;
  text = kRedacted;
  return true;
}

bool DetectorSet::redact_name(std::string& name) const {
  if (!finds_anything(name)) return false;
  name = redacted_name(name);
  if (finds_anything(name)) name = kRedacted;
  return true;
}

std::string redacted_name(std::string_view name) {
  // The domain says who was to get it, and is too short to be much of a secret.
  constexpr size_t kMaxDomainLength = 24;
  const size_t dot = name.substr(0, name.rfind('.')).rfind('.');
  const bool shown = dot != std::string_view::npos && name.size() - dot <= kMaxDomainLength;
  return std::string(kRedacted).append(shown ? name.substr(dot) : "");
}

bool is_at_home(const TokenFormat& format, const Host& host, std::string_view preset) {
  for (std::string_view homes = format.homes; !homes.empty();) {
    const std::string_view home = take_until(homes, ' ');
    const bool is_domain = home.find('.') != std::string_view::npos;
    if (is_domain ? ("." + host.text()).ends_with("." + std::string(home)) : home == preset) {
      return true;
    }
  }
  return false;
}

bool is_at_home_in_query(const TokenFormat& format, const Host& host) {
  const std::string& name = host.text();
  const bool is_googles =
      name.ends_with(".googleapis.com") && name.find("storage.") == std::string::npos;
  return (is_googles || name == "gitlab.com" || name == "slack.com") &&
         is_at_home(format, host, {});
}

}  // namespace weir
