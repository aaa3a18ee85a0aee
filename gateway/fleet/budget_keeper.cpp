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
  if (can_write) folder_ = folder;
  if (!options.ledger) {
    accounts_ = std::make_shared<Accounts>();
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
  try {
    accounts_->shared()->hand_back(true);
    if (ledger_->is_usable()) ledger_->check();
  } catch (const std::exception& error) {
    warn(std::string("unspent budgets were not handed back to the ledger: ") + error.what());
  }
}

void BudgetKeeper::open_journal(const Endpoint& listener) {
  if (ledger_ || folder_.empty()) return;
  const std::filesystem::path journal =
      folder_ / ("spent-" + std::to_string(listener.port) + "-" + listener.address.text());
  Fd lock(check(::open((journal.string() + ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600),
                "open a lock in " + folder_.string()));
  for (int tries = 0; ::flock(lock.get(), LOCK_EX | LOCK_NB) != 0; ++tries) {
    constexpr int kMaxTries = 3000;
    if (errno != EWOULDBLOCK || tries == kMaxTries) check(-1, "lock " + journal.string());
    // Any number of gateways can have asked for a free port.
    if (listener.port == 0) return;
    if (tries == 0) inform("waiting for the last gateway on this port to end, for its budgets");
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  slot_ = std::move(lock);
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
