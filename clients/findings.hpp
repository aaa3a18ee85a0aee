#pragma once

#include <optional>
#include <set>
#include <string>

#include "http/decompressor.hpp"
#include "policy/refusal.hpp"
#include "scan/finding.hpp"
#include "scan/matcher.hpp"

namespace weir {

class RequestContext;

// What the scans of one request have come upon: which of it is recorded, and whether any blocks.
class Findings {
 public:
  // Past this many, findings that do not block get no record of their own.
  static constexpr size_t kMaxFindings = 1000;

  explicit Findings(RequestContext& context) : context_(context) {}

  // `place` is where it was, such as "body".
  void add(const Match& match, std::string_view place);
  void add(ScanError error, std::string_view place);
  // An alert that does not block, once for each place.
  void add_unreadable(std::string_view encoding, std::string_view place);
  // `what` is the tool or URL.
  void add_remote_tool(std::string_view what, std::string_view place, bool blocks);
  void add_foreign_credential(std::string_view value, std::string_view place,
                              std::string_view advice = {});
  // Set once any of them must not pass.
  const std::optional<Refusal>& refusal() const { return refusal_; }

  const std::vector<Finding>& alerts() const { return alerts_; }

 private:
  void raise(Finding finding);
  std::string fingerprint(std::string_view value) const;
  void refuse(Reason reason, std::string cause, unsigned status = 0);

  RequestContext& context_;
  std::set<std::string> seen_;
  // A fingerprint is costly, and a sender can repeat a token.
  std::set<std::string, std::less<>> fingerprinted_;
  std::vector<Finding> alerts_;
  std::optional<Refusal> refusal_;
};

}  // namespace weir
