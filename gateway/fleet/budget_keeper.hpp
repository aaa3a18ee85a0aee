#pragma once

#include <thread>

#include "audit/record.hpp"
#include "clients/budgets/accounts.hpp"
#include "gateway/fleet/redis_ledger.hpp"

namespace weir {

struct BudgetOptions {
  std::filesystem::path state_folder{};  // empty where budgets need not outlast the process
  std::optional<LedgerAddress> ledger{};
};

// Makes the budgets of `serve` outlast it: in the ledger, or else in the state folder.
class BudgetKeeper {
 public:
  // A ledger that is out of reach is no error.
  explicit BudgetKeeper(const BudgetOptions& options);
  BudgetKeeper(const BudgetKeeper&) = delete;
  BudgetKeeper& operator=(const BudgetKeeper&) = delete;
  // Gives back to the ledger what was drawn and not used.
  ~BudgetKeeper();

  // Without a ledger, takes up the journal of the gateway that last listened there, and waits if
  // that is still draining. Throws InputError for one that is damaged.
  void open_journal(const Endpoint& listener);

  const std::shared_ptr<Accounts>& accounts() const { return accounts_; }
  // Whether a restart refills them.
  bool is_forgetful() const { return !ledger_ && !slot_; }
  // An event, whenever the ledger has failed or recovered.
  std::optional<Record> take_news();
  void write_metrics(std::string& out) const;

 private:
  std::filesystem::path folder_;  // empty if it cannot be written
  std::shared_ptr<RedisLedger> ledger_;
  std::shared_ptr<Accounts> accounts_;
  Fd slot_;
  std::optional<std::string> announced_;
  std::jthread upkeep_;
};

}  // namespace weir
