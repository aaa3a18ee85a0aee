#include "clients/budgets/ledger_wait.hpp"

namespace weir {

SharedBudgets::Errand LedgerWait::errand_for(const Client& client, const Target& target) {
  const std::shared_ptr<const Policy> policy = client.sandbox->policy.load();
  const Verdict verdict = decide(*policy, target);
  if (!verdict.allowed()) return {};
  SharedBudgets& shared = *client.accounts().shared();
  const Host& host = *target.host;
  auto for_name =
      shared.before_counting(client.party(), name_limits(*policy, verdict, host), host.text());
  // A tunnel is opened only while something is left to send.
  if (target.kind == Target::Kind::request || target.kind == Target::Kind::lookup ||
      verdict.passage == Passage::inspected) {
    return for_name;
  }
  auto for_bytes = shared.before_spending(client.party(), upload_limits(*policy, verdict), 1,
                                          Terms::only_asking);
  if (!for_name || !for_bytes) return for_name ? for_name : for_bytes;
  return [for_name = std::move(for_name), for_bytes = std::move(for_bytes)] {
    for_name();
    for_bytes();
  };
}

}  // namespace weir
