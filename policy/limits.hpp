#pragma once

#include <vector>

#include "policy/budgets/ledger.hpp"
#include "policy/decision.hpp"

namespace weir {

// What the rules that allowed a target, and those of any ceiling, ask of its traffic. The limits
// borrow from the policy.

ScanMode scan_mode(const Policy& policy, const Verdict& verdict);
// The mode for one match, which is `off` where an exception covers it.
ScanMode treatment(const Policy& policy, const Verdict& verdict, const Match& match,
                   const Host& host, uint16_t port);
bool blocks(ScanMode treatment, const Match& match);

// A name that a rule spells out can carry nothing, so it is neither scanned nor counted.
bool is_spelled_out(const Verdict& verdict, const Host& host);

std::vector<Limit> upload_limits(const Policy& policy, const Verdict& verdict);
// Those of the web preset, which count only names and URLs.
std::vector<Limit> url_limits(const Verdict& verdict);
std::vector<Limit> name_limits(const Policy& policy, const Verdict& verdict, const Host& host);

struct BudgetInForce {
  enum class Kind : uint8_t { upload, name, token };
  Kind kind;
  Limit limit;
};
// Of the policy and its ceilings, whatever the target.
std::vector<BudgetInForce> budgets_of(const Policy& policy);

// What the name and the URL cost of those.
inline size_t url_size(const Target& target) {
  const Request* request = target.request;
  return target.host->text().size() +
         (request != nullptr ? request->path.size() + request->query.size() : 0);
}

}  // namespace weir
