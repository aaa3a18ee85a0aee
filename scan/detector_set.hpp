#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/host.hpp"
#include "scan/layer.hpp"

namespace weir {

inline constexpr std::string_view kRedacted = "[redacted]";

// Everything that a policy has weir look out for.
class DetectorSet {
 public:
  // The secrets must outlive it.
  DetectorSet(std::span<const KnownSecret* const> secrets, std::span<const NamedPattern> patterns);

  const Detectors& detectors() const { return exact_; }
  // In anything shorter than this, neither a scan of a text nor of a name finds anything.
  size_t shortest() const { return std::min(exact_.shortest(), folded_.shortest()); }
  // No other set has it, even after this one is gone.
  uint64_t serial() const { return serial_; }

  // A name loses its letter case on the way, and a value may be spread over its labels.
  Job scan_name(std::string_view name, const OnMatch& report, ScanAllowance& allowance) const;
  // The same without yielding, for a short name.
  ScanError scan_name(std::string_view name, const OnMatch& report) const;

  // Never true of the policy's own secrets.
  bool is_placeholder(const Match& match) const;

  // For the log and the terminal. It sets `found` also for a text that expands past what is
  // scanned.
  Job search(std::string_view text, CpuAllowance& cpu, bool& found) const;
  // These do not yield, so a longer text counts as found. Each then replaces it, and says so.
  static constexpr size_t kMaxSearchedAtOnce = 1024;
  bool redact(std::string& text) const;
  bool redact_name(std::string& name) const;

 private:
  Job scan_both_ways(std::string_view text, const OnMatch& report, ScanAllowance& allowance) const;
  bool finds_anything(std::string_view text) const;

  uint64_t serial_;
  std::vector<const KnownSecret*> secrets_;
  Detectors exact_;
  Detectors folded_;
};

// Its last two labels at most.
std::string redacted_name(std::string_view name);

// Whether a token of this kind is what the host, or the preset that opens it, takes as a
// credential.
bool is_at_home(const TokenFormat& format, const Host& host, std::string_view preset);
// The same for a parameter, on the hosts that show no URL to their customers.
bool is_at_home_in_query(const TokenFormat& format, const Host& host);

}  // namespace weir
