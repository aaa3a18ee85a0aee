#include "clients/budgets/accounts.hpp"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <set>
#include <utility>

namespace weir {
namespace {

constexpr std::string_view kIssued = "t ";

constexpr std::string_view kParty = "@ ";

template <class Clock>
uint64_t milliseconds_on() {
  const auto since = Clock::now().time_since_epoch();
  return static_cast<uint64_t>(std::chrono::floor<std::chrono::milliseconds>(since).count());
}

std::set<std::string> accounts_of(std::span<const Limit> limits) {
  std::set<std::string> names;
  for (const Limit& limit : limits) names.emplace(limit.account);
  return names;
}

}  // namespace

uint64_t Accounts::now() const {
  return milliseconds_on<std::chrono::steady_clock>() + clock_offset_;
}

Accounts::Account* Accounts::find(const std::string& party) {
  constexpr uint64_t kDay = 86'400'000;
  const uint64_t time = now();
  if (accounts_.size() >= kMaxClients && !accounts_.contains(party)) {
    if (time < next_sweep_) return nullptr;
    next_sweep_ = time + 1000;
    const size_t gone = std::erase_if(accounts_, [&](const auto& entry) {
      return Party::is_a_pod(entry.first) && entry.second.last_used + kDay < time;
    });
    if (gone == 0) return nullptr;
  }
  const auto [entry, is_new] = accounts_.try_emplace(party);
  Account& account = entry->second;
  account.party = entry->first;
  account.last_used = time;
  if (is_new && !journal_path_.empty()) account.ledger.set_journal(&unwritten_, names_parties_);
  return &account;
}

bool Accounts::replay(std::string_view journal, const std::optional<IpAddress>& only) {
  Account* account = only ? find(Party{*only}) : nullptr;
  if (journal.starts_with(kJournalHeading)) journal.remove_prefix(kJournalHeading.size());
  while (!journal.empty()) {
    const std::string_view line = take_until(journal, '\n');
    if (!only && line.starts_with(kParty)) {
      account = find(std::string(line.substr(kParty.size())));
    } else if (account != nullptr && line.starts_with(kIssued)) {
      account->issued.emplace_back(line.substr(kIssued.size()));
    } else if (account == nullptr || !account->ledger.replay(line, !only)) {
      return false;
    }
  }
  return true;
}

bool Accounts::keep_journal(const std::filesystem::path& path,
                            const std::optional<IpAddress>& only) {
  names_parties_ = !only;
  // Unix time as of now, so that setting the clock later refills nothing.
  if (names_parties_) clock_offset_ = milliseconds_on<std::chrono::system_clock>() - now();
  if (only) find(Party{*only});
  for (auto& [party, account] : accounts_) {
    account.ledger.set_journal(&unwritten_, names_parties_);
    account.last_used = now();
    if (names_parties_) account.ledger.forget_the_old(now());
  }
  journal_path_ = path;
  return rewrite_journal();
}

bool Accounts::write_journal(const Account& account) {
  if (unwritten_.empty()) return true;
  if (names_parties_) unwritten_.insert(0, std::string(kParty).append(account.party) + "\n");
  if (unwritten_.size() >= room_in_journal_ || !journal_.good()) return rewrite_journal();
  room_in_journal_ -= unwritten_.size();
  return (journal_ << std::exchange(unwritten_, {})).flush().good();
}

bool Accounts::rewrite_journal() {
  std::string lines(kJournalHeading);
  for (const auto& [party, account] : accounts_) {
    std::string own = account.ledger.snapshot();
    if (!names_parties_) {
      for (const std::string& digest : account.issued) own.append(kIssued).append(digest + "\n");
    } else if (!own.empty()) {
      lines.append(kParty).append(party + "\n");
    }
    lines += own;
  }
  const std::filesystem::path aside = journal_path_.string() + ".new";
  journal_ = std::ofstream(aside);
  unwritten_.clear();
  room_in_journal_ = std::max(size_t{1} << 20, 2 * lines.size());
  if ((journal_ << lines).flush().good() && std::rename(aside.c_str(), journal_path_.c_str()) != 0)
    journal_.setstate(std::ios::failbit);
  return journal_.good();
}

std::string Accounts::trouble() const { return shared_ ? shared_->trouble() : ""; }

Accounts::Grant Accounts::spend(const Party& client, std::span<const Limit> limits, uint64_t bytes,
                                Terms terms) {
  if (limits.empty()) return {bytes, nullptr};
  if (shared_) return shared_->spend(client, limits, bytes, terms);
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

const Limit* Accounts::reserve(const Party& client, std::span<const Limit> limits,
                               uint64_t tokens) {
  if (limits.empty()) return nullptr;
  if (shared_) return shared_->reserve(client, limits, tokens);
  const std::lock_guard lock(mutex_);
  Account* account = find(client);
  if (account == nullptr || (journal_.is_open() && !journal_.good() && !rewrite_journal()))
    return limits.data();
  for (const Limit& limit : limits) {
    if (account->ledger.room(limits, now(), limit.account).bytes <=
        account->reserved[std::string(limit.account)])
      return &limit;
  }
  for (const std::string& name : accounts_of(limits)) account->reserved[name] += tokens;
  return nullptr;
}

void Accounts::settle(const Party& client, std::span<const Limit> limits, uint64_t reserved,
                      uint64_t spent) {
  if (limits.empty()) return;
  if (shared_) {
    shared_->settle(client, limits, reserved, spent);
    return;
  }
  const std::lock_guard lock(mutex_);
  Account& account = *find(client);
  for (const std::string& name : accounts_of(limits)) account.reserved[name] -= reserved;
  if (spent > 0) account.ledger.spend(limits, spent, now());
  std::ignore = write_journal(account);
}

const Limit* Accounts::count_name(const Party& client, std::span<const Limit> limits,
                                  std::string_view name) {
  if (limits.empty()) return nullptr;
  if (shared_) return shared_->count_name(client, limits, name);
  const std::lock_guard lock(mutex_);
  Account* account = find(client);
  if (account == nullptr) return limits.data();
  const Limit* full = account->ledger.count_name(limits, name, now());
  return write_journal(*account) ? full : limits.data();
}

uint64_t Accounts::used(const Party& client, const BudgetInForce& budget) {
  const std::lock_guard lock(mutex_);
  const Account* account = find(client);
  if (account == nullptr) return 0;
  return budget.kind == BudgetInForce::Kind::name ? account->ledger.names_used(budget.limit, now())
                                                  : account->ledger.spent(budget.limit, now());
}

bool Accounts::is_first_alert(const Party& client, const std::string& fingerprint) {
  const std::lock_guard lock(mutex_);
  Account* account = find(client);
  if (account == nullptr) return true;
  if (account->alerted.size() >= kMaxAlerted) account->alerted.clear();
  return account->alerted.insert(fingerprint).second;
}

void Accounts::note_issued(const Party& client, std::string digest) {
  const std::lock_guard lock(mutex_);
  Account* account = find(client);
  if (account == nullptr || std::ranges::count(account->issued, digest) > 0) return;
  while (account->issued.size() >= kMaxIssued) account->issued.pop_front();
  if (journal_.is_open() && !names_parties_)
    unwritten_.append(kIssued).append(digest).append(1, '\n');
  account->issued.push_back(std::move(digest));
  std::ignore = write_journal(*account);
}

bool Accounts::was_issued(const Party& client, const std::string& digest) {
  const std::lock_guard lock(mutex_);
  Account* account = find(client);
  if (account == nullptr) return false;
  // What is in use is the last to be forgotten.
  const bool is_known = std::erase(account->issued, digest) > 0;
  if (is_known) account->issued.push_back(digest);
  return is_known;
}

}  // namespace weir
