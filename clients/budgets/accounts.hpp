#pragma once

#include <deque>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "clients/budgets/shared_budgets.hpp"
#include "policy/limits.hpp"

namespace weir {

// What a sandbox has spent, been told and been given. It outlasts a reload, and is safe on any
// thread. It is kept by party, since under `serve` there are many.
class Accounts {
 public:
  static constexpr size_t kMaxClients = 65536;
  static constexpr size_t kMaxAlerted = 4096;
  static constexpr size_t kMaxIssued = 512;

  using Grant = SharedBudgets::Grant;

  // With `shared`, budgets are counted there and not here.
  explicit Accounts(std::shared_ptr<SharedBudgets> shared = nullptr) : shared_(std::move(shared)) {}

  // Starts each journal, so that one that was emptied can be told from one with no charge.
  static constexpr std::string_view kJournalHeading = "weir journal\n";

  // The first takes up what a journal held, and is false if that is damaged. The second writes it
  // all anew, and from then on each charge before it is granted, so that a crash refills nothing;
  // it is false if it cannot. With an address they are for a sandbox that has only that one. With
  // none the journal names its parties, holds only budgets with a period, and outlasts a reboot.
  [[nodiscard]] bool replay(std::string_view journal, const std::optional<IpAddress>& only);
  [[nodiscard]] bool keep_journal(const std::filesystem::path& path,
                                  const std::optional<IpAddress>& only);

  // Null where budgets are counted here.
  SharedBudgets* shared() const { return shared_.get(); }
  // Why every budget is closed, if they are.
  std::string trouble() const;

  Grant spend(const Party& client, std::span<const Limit> limits, uint64_t bytes, Terms terms);
  // Admits a model's call while anything is left beside what calls under way may still take, and
  // sets that much aside for it. Otherwise it gives the limit that is spent.
  const Limit* reserve(const Party& client, std::span<const Limit> limits, uint64_t tokens);
  // Gives back what was set aside, and charges what was spent, also past the limits.
  void settle(const Party& client, std::span<const Limit> limits, uint64_t reserved,
              uint64_t spent);
  // Null if the name is within every limit.
  const Limit* count_name(const Party& client, std::span<const Limit> limits,
                          std::string_view name);

  uint64_t used(const Party& client, const BudgetInForce& budget);

  bool is_first_alert(const Party& client, const std::string& fingerprint);

  // Tokens that a secret's host gave out, each under a digest of the secret's name and the token.
  void note_issued(const Party& client, std::string digest);
  bool was_issued(const Party& client, const std::string& digest);

 private:
  struct Account {
    Ledger ledger;
    StringMap<uint64_t> reserved;
    std::unordered_set<std::string> alerted;
    std::deque<std::string> issued;
    std::string_view party;  // its key
    uint64_t last_used = 0;
  };

  uint64_t now() const;
  // Null once there are too many parties to keep count of.
  Account* find(const std::string& party);
  Account* find(const Party& client) { return find(client.text()); }
  [[nodiscard]] bool write_journal(const Account& account);
  [[nodiscard]] bool rewrite_journal();

  const std::shared_ptr<SharedBudgets> shared_;
  std::mutex mutex_;
  StringMap<Account> accounts_;
  uint64_t clock_offset_ = 0;
  uint64_t next_sweep_ = 0;
  std::filesystem::path journal_path_;
  std::ofstream journal_;
  bool names_parties_ = false;
  std::string unwritten_;
  size_t room_in_journal_ = 0;
};

}  // namespace weir
