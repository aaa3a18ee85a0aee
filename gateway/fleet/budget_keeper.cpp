#include "gateway/fleet/budget_keeper.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "audit/tally.hpp"
#include "base/diagnostics.hpp"
#include "base/digest.hpp"
#include "base/files.hpp"
#include "base/repetition.hpp"

namespace weir {

BudgetKeeper::BudgetKeeper(const BudgetOptions& options) {
  const std::filesystem::path folder = options.state_folder / "budgets";
  const bool can_write = !options.state_folder.empty() &&
                         (::mkdir(folder.c_str(), 0700) == 0 || errno == EEXIST) &&
                         ::access(folder.c_str(), W_OK) == 0;
  if (!options.ledger) {
    accounts_ = std::make_shared<Accounts>();
    if (can_write) open_journal(folder);
    return;
  }
  const std::string name =
      "ledger-" + sha256_hex(options.ledger->server.text() + "/" + options.ledger->database);
  ledger_ =
      std::make_shared<RedisLedger>(*options.ledger, can_write ? folder / name.substr(0, 23) : "");
  accounts_ = std::make_shared<Accounts>(std::make_shared<SharedBudgets>(ledger_));
  ledger_->check();
  upkeep_ = repeat_every(std::chrono::milliseconds(100), [this](const std::stop_token&) {
    accounts_->shared()->hand_back(false);
    ledger_->check();
  });
}

BudgetKeeper::~BudgetKeeper() {
  if (!ledger_) return;
  upkeep_ = {};
  accounts_->shared()->hand_back(true);
  if (ledger_->is_usable()) ledger_->check();
}

// Gateways that share a state folder each take the first journal that is free.
void BudgetKeeper::open_journal(const std::filesystem::path& folder) {
  std::filesystem::path journal;
  for (int number = 1; !slot_; ++number) {
    journal = folder / ("spent-" + std::to_string(number));
    Fd lock(check(::open((journal.string() + ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600),
                  "open a lock in " + folder.string()));
    if (::flock(lock.get(), LOCK_EX | LOCK_NB) == 0) {
      slot_ = std::move(lock);
    } else if (errno != EWOULDBLOCK) {
      check(-1, "lock " + journal.string());
    }
  }
  if (std::filesystem::exists(journal)) {
    std::string lines = read_file(journal);
    // A charge whose line a crash has cut short was never granted.
    lines.resize(lines.rfind('\n') + 1);
    if (!lines.starts_with(Accounts::kJournalHeading) || !accounts_->replay(lines, std::nullopt)) {
      throw InputError("the budget journal " + quote(journal.string()) +
                       " is damaged; remove it to start with full budgets");
    }
  }
  if (!accounts_->keep_journal(journal, std::nullopt))
    throw InputError("cannot write the budget journal " + quote(journal.string()));
}

std::optional<Record> BudgetKeeper::take_news() {
  if (!ledger_) return std::nullopt;
  const std::string trouble = ledger_->trouble();
  if (std::exchange(announced_, trouble) == trouble) return std::nullopt;
  if (!trouble.empty()) {
    warn(trouble + "; budgeted traffic is refused until " + ledger_->place() + " is sound");
    return life_cycle_event("ledger-unavailable", trouble);
  }
  std::string message = "budgets are kept in the ledger at " + ledger_->place();
  if (!ledger_->has_append_only_file())
    message += ", which has no append-only file and so loses them if it stops";
  inform(message);
  return life_cycle_event("ledger-available", message);
}

void BudgetKeeper::write_metrics(std::string& out) const {
  if (!ledger_) return;
  write_metric(out, "ledger_up", "1 while the ledger can be used.", ledger_->is_usable() ? 1 : 0);
  write_metric(out, "ledger_draws_total", "Changes that were asked of the ledger.",
               ledger_->draws());
}

}  // namespace weir
