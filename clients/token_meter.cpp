#include "clients/token_meter.hpp"

#include <algorithm>

namespace weir {
namespace {

uint64_t sum_of(TokenMeter::Estimate tokens) { return tokens.input + tokens.output; }

std::vector<Limit> token_limits(const RuleList& rules) {
  std::vector<Limit> limits;
  for (const Rule* rule : rules) {
    const auto& budget = rule->constraints->token_budget;
    if (budget && budget->limits()) limits.push_back({rule->account, *budget, rule->name});
  }
  return limits;
}

}  // namespace

bool TokenMeter::draws_for(const RuleList& rules, Estimate estimate) {
  const Client& client = context_.client();
  SharedBudgets* shared = client.accounts().shared();
  return shared != nullptr && ledger_wait_.begin(context_.cpu(), [&] {
    return shared->before_reserving(client.party(), token_limits(rules), sum_of(estimate));
  });
}

std::optional<Refusal> TokenMeter::admit(std::shared_ptr<const Policy> policy,
                                         const RuleList& rules, Estimate estimate) {
  Call call{std::move(policy), token_limits(rules), estimate};
  if (call.limits.empty()) return std::nullopt;
  const Client& client = context_.client();
  if (const Limit* full =
          client.accounts().reserve(client.party(), call.limits, sum_of(estimate))) {
    return context_.over_budget(*full, "its token_budget of " + full->budget.count_text() +
                                           " is spent, or set aside for calls under way");
  }
  const auto dearer = std::ranges::find_if(
      calls_, [&](const Call& other) { return sum_of(other.estimate) > sum_of(estimate); });
  calls_.insert(dearer, std::move(call));
  return std::nullopt;
}

void TokenMeter::charge(Estimate total, bool releases) {
  const Estimate more{total.input - std::min(total.input, counted_.input),
                      total.output - std::min(total.output, counted_.output)};
  counted_ = {counted_.input + more.input, counted_.output + more.output};
  OpenRecord& record = context_.record();
  record.input_tokens += more.input;
  record.output_tokens += more.output;
  if (calls_.empty() || (sum_of(more) == 0 && !releases)) return;
  Call& call = calls_.front();
  const Client& client = context_.client();
  client.accounts().settle(client.party(), call.limits,
                           releases ? sum_of(std::exchange(call.estimate, {})) : 0, sum_of(more));
}

void TokenMeter::count(const TokenUsage& usage) {
  if (usage.is_known()) charge({usage.input(), usage.output()}, usage.is_final());
}

void TokenMeter::end_call(uint64_t max_output) {
  if (!calls_.empty() && sum_of(calls_.front().estimate) > 0) {
    const Estimate estimate = calls_.front().estimate;
    charge({counted_.input > 0 ? counted_.input : estimate.input,
            std::min(estimate.output, max_output)},
           true);
    context_.remark(
        "a reply did not tell all of its usage, so token_budget was charged an estimate", false);
  }
  end_counted_call();
}

void TokenMeter::end_counted_call() {
  charge({}, true);
  if (!calls_.empty()) calls_.pop_front();
  counted_ = {};
}

}  // namespace weir
