#include "clients/accounts.hpp"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <set>
#include <utility>

namespace weir {
namespace {

constexpr std::string_view kIssued = "t ";

uint64_t now() {
  const auto since = std::chrono::steady_clock::now().time_since_epoch();
  return static_cast<uint64_t>(std::chrono::floor<std::chrono::milliseconds>(since).count());
}

std::set<std::string> accounts_of(std::span<const Limit> limits) {
  std::set<std::string> names;
  for (const Limit& limit : limits) names.emplace(limit.account);
  return names;
}

}  // namespace

Accounts::Account* Accounts::find(const IpAddress& client) {
  if (accounts_.size() >= kMaxClients && !accounts_.contains(client)) return nullptr;
  return &accounts_[client];
}

bool Accounts::replay(std::string_view journal, const IpAddress& client) {
  Account& account = *find(client);
  if (journal.starts_with(kJournalHeading)) journal.remove_prefix(kJournalHeading.size());
  while (!journal.empty()) {
    const std::string_view line = take_until(journal, '\n');
    if (line.starts_with(kIssued)) {
      account.issued.emplace_back(line.substr(kIssued.size()));
    } else if (!account.ledger.replay(line)) {
      return false;
    }
  }
  return true;
}

bool Accounts::keep_journal(const std::filesystem::path& path, const IpAddress& client) {
  Account& account = *find(client);
  account.ledger.set_journal(&unwritten_);
  journal_path_ = path;
  return rewrite_journal(account);
}

bool Accounts::write_journal(const Account& account) {
  if (unwritten_.empty()) return true;
  written_ += unwritten_.size();
  constexpr size_t kRewriteAfter = size_t{1} << 20;
  if (written_ < kRewriteAfter && journal_.good())
    return (journal_ << std::exchange(unwritten_, {})).flush().good();
  return rewrite_journal(account);
}

bool Accounts::rewrite_journal(const Account& account) {
  const std::filesystem::path aside = journal_path_.string() + ".new";
  journal_ = std::ofstream(aside);
  journal_ << kJournalHeading << account.ledger.snapshot();
  for (const std::string& digest : account.issued) journal_ << kIssued << digest << '\n';
  unwritten_.clear();
  written_ = 0;
  if (journal_.flush().good() && std::rename(aside.c_str(), journal_path_.c_str()) != 0)
    journal_.setstate(std::ios::failbit);
  return journal_.good();
}

Accounts::Grant Accounts::spend(const IpAddress& client, std::span<const Limit> limits,
                                uint64_t bytes, Terms terms) {
  if (limits.empty()) return {bytes, nullptr};
  const std::lock_guard lock(mutex_);
  Account* account = find(client);
  if (account == nullptr) return {0, limits.data()};
  const uint64_t time = now();
  const Ledger::Room room = account->ledger.room(limits, time);
  Grant grant{bytes, nullptr};
  if (room.bytes < bytes) grant = {terms == Terms::as_much_as_fits ? room.bytes : 0, room.tightest};
  if (terms != Terms::only_asking && grant.bytes > 0)
    account->ledger.spend(limits, grant.bytes, time);
  return write_journal(*account) ? grant : Grant{0, limits.data()};
}

const Limit* Accounts::reserve(const IpAddress& client, std::span<const Limit> limits,
                               uint64_t tokens) {
  if (limits.empty()) return nullptr;
  const std::lock_guard lock(mutex_);
  Account* account = find(client);
  if (account == nullptr || (journal_.is_open() && !journal_.good() && !rewrite_journal(*account)))
    return limits.data();
  for (const Limit& limit : limits) {
    if (account->ledger.room(limits, now(), limit.account).bytes <=
        account->reserved[std::string(limit.account)])
      return &limit;
  }
  for (const std::string& name : accounts_of(limits)) account->reserved[name] += tokens;
  return nullptr;
}

void Accounts::settle(const IpAddress& client, std::span<const Limit> limits, uint64_t reserved,
                      uint64_t spent) {
  if (limits.empty()) return;
  const std::lock_guard lock(mutex_);
  Account& account = *find(client);
  for (const std::string& name : accounts_of(limits)) account.reserved[name] -= reserved;
  if (spent > 0) account.ledger.spend(limits, spent, now());
  std::ignore = write_journal(account);
}

const Limit* Accounts::count_name(const IpAddress& client, std::span<const Limit> limits,
                                  std::string_view name) {
  if (limits.empty()) return nullptr;
  const std::lock_guard lock(mutex_);
  Account* account = find(client);
  if (account == nullptr) return limits.data();
  const Limit* full = account->ledger.count_name(limits, name, now());
  return write_journal(*account) ? full : limits.data();
}

uint64_t Accounts::used(const IpAddress& client, const BudgetInForce& budget) {
  const std::lock_guard lock(mutex_);
  const Account* account = find(client);
  if (account == nullptr) return 0;
  return budget.kind == BudgetInForce::Kind::name ? account->ledger.names_used(budget.limit, now())
                                                  : account->ledger.spent(budget.limit, now());
}

bool Accounts::is_first_alert(const IpAddress& client, const std::string& fingerprint) {
  const std::lock_guard lock(mutex_);
  Account* account = find(client);
  if (account == nullptr) return true;
  if (account->alerted.size() >= kMaxAlerted) account->alerted.clear();
  return account->alerted.insert(fingerprint).second;
}

void Accounts::note_issued(const IpAddress& client, std::string digest) {
  const std::lock_guard lock(mutex_);
  Account* account = find(client);
  if (account == nullptr || std::ranges::count(account->issued, digest) > 0) return;
  while (account->issued.size() >= kMaxIssued) account->issued.pop_front();
  if (journal_.is_open()) unwritten_.append(kIssued).append(digest).append(1, '\n');
  account->issued.push_back(std::move(digest));
  std::ignore = write_journal(*account);
}

bool Accounts::was_issued(const IpAddress& client, const std::string& digest) {
  const std::lock_guard lock(mutex_);
  Account* account = find(client);
  if (account == nullptr) return false;
  // What is in use is the last to be forgotten.
  const bool is_known = std::erase(account->issued, digest) > 0;
  if (is_known) account->issued.push_back(digest);
  return is_known;
}

}  // namespace weir
