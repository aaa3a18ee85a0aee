#pragma once

#include <deque>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "base/address.hpp"
#include "policy/limits.hpp"

namespace weir {

// What a sandbox has spent, been told and been given. It outlasts a reload, and is safe on any
// thread. It is kept by client address, since under `serve` each address is a sandbox.
class Accounts {
 public:
  static constexpr size_t kMaxClients = 65536;
  static constexpr size_t kMaxAlerted = 4096;
  static constexpr size_t kMaxIssued = 512;

  enum class Terms : uint8_t { all_or_nothing, as_much_as_fits, only_asking };
  struct Grant {
    uint64_t bytes;
    const Limit* exceeded;  // null if all was granted
  };

  // Starts each journal, so that one that was emptied can be told from one with no charge.
  static constexpr std::string_view kJournalHeading = "weir journal\n";

  // These two are for a sandbox with one address. The first takes up what a journal held, and is
  // false if that is damaged. The second writes it all anew, and from then on each charge before it
  // is granted, so that a crash refills nothing; it is false if it cannot.
  [[nodiscard]] bool replay(std::string_view journal, const IpAddress& client);
  [[nodiscard]] bool keep_journal(const std::filesystem::path& path, const IpAddress& client);

  Grant spend(const IpAddress& client, std::span<const Limit> limits, uint64_t bytes, Terms terms);
  // Admits a model's call while anything is left beside what calls under way may still take, and
  // sets that much aside for it. Otherwise it gives the limit that is spent.
  const Limit* reserve(const IpAddress& client, std::span<const Limit> limits, uint64_t tokens);
  // Gives back what was set aside, and charges what was spent, also past the limits.
  void settle(const IpAddress& client, std::span<const Limit> limits, uint64_t reserved,
              uint64_t spent);
  // Null if the name is within every limit.
  const Limit* count_name(const IpAddress& client, std::span<const Limit> limits,
                          std::string_view name);

  uint64_t used(const IpAddress& client, const BudgetInForce& budget);

  bool is_first_alert(const IpAddress& client, const std::string& fingerprint);

  // Tokens that a secret's host gave out, each under a digest of the secret's name and the token.
  void note_issued(const IpAddress& client, std::string digest);
  bool was_issued(const IpAddress& client, const std::string& digest);

 private:
  struct Account {
    Ledger ledger;
    StringMap<uint64_t> reserved;
    std::unordered_set<std::string> alerted;
    std::deque<std::string> issued;
  };

  // Null once there are too many clients to keep count of.
  Account* find(const IpAddress& client);
  [[nodiscard]] bool write_journal(const Account& account);
  [[nodiscard]] bool rewrite_journal(const Account& account);

  std::mutex mutex_;
  std::unordered_map<IpAddress, Account, AddressHash> accounts_;
  std::filesystem::path journal_path_;
  std::ofstream journal_;
  std::string unwritten_;
  size_t written_ = 0;
};

}  // namespace weir
