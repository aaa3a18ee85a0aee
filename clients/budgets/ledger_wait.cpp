#include "clients/budgets/ledger_wait.hpp"

namespace weir {

SharedBudgets::Errand LedgerWait::errand_for(const Client& client, const Target& target) {
  const std::shared_ptr<const Policy> policy = client.sandbox->policy.load();
  const Verdict verdict = decide(*policy, target);
  if (!verdict.allowed()) return {};
  SharedBudgets& shared = *client.accounts().shared();
  const Host& host = *target.host;
  const Party party = client.party();
  // One at a time, since the caller asks again.
  if (auto errand = shared.before_counting(party, name_limits(*policy, verdict, host), host.text()))
    return errand;
  if (verdict.is_by_web()) {
    if (auto errand = shared.before_spending(party, url_limits(verdict), url_size(target),
                                             Terms::all_or_nothing)) {
      return errand;
    }
  }
  // A tunnel is opened only while something is left to send.
  if (target.kind == Target::Kind::request || target.kind == Target::Kind::lookup ||
      verdict.passage == Passage::inspected) {
    return {};
  }
  return shared.before_spending(party, upload_limits(*policy, verdict), 1, Terms::only_asking);
}

}  // namespace weir
