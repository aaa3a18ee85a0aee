#pragma once

#include <list>

#include "clients/request_context.hpp"
#include "policy/bodies/usage.hpp"

namespace weir {

// Records and charges the tokens of one request, or of each call on one WebSocket.
class TokenMeter {
 public:
  // The most that a call is taken to use, where its reply does not say.
  struct Estimate {
    uint64_t input = 0;
    uint64_t output = 0;
  };

  // The context must outlive it.
  explicit TokenMeter(RequestContext& context) : context_(context) {}

  // Before admit(). True if the ledger is being asked, and the caller must yield first.
  bool draws_for(const RuleList& rules, Estimate estimate);
  // The rules belong to the policy.
  [[nodiscard]] std::optional<Refusal> admit(std::shared_ptr<const Policy> policy,
                                             const RuleList& rules, Estimate estimate);
  // For the present call, each time that its reply has told more.
  void count(const TokenUsage& usage);
  // Ends the present call. Unless its usage was final, it is charged its estimate, with at most
  // so much output.
  void end_call(uint64_t max_output);
  // Ends the present call, which cost no more than was counted.
  void end_counted_call();
  bool has_calls() const { return !calls_.empty(); }

 private:
  struct Call {
    std::shared_ptr<const Policy> policy;
    std::vector<Limit> limits;
    Estimate estimate;
  };

  void charge(Estimate total, bool releases);

  RequestContext& context_;
  LedgerWait ledger_wait_;
  // The cheapest first. A reply does not say which call it ends, and so the dearest is left.
  std::list<Call> calls_;
  Estimate counted_;
};

}  // namespace weir
