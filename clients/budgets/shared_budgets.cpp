#include "clients/budgets/shared_budgets.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/digest.hpp"

namespace weir {
namespace {

using std::chrono::milliseconds;
using std::chrono::steady_clock;

constexpr auto kRefusalStands = milliseconds(250);
constexpr auto kNamesRemembered = std::chrono::hours(1);
constexpr size_t kMaxRefusedNames = 16;  // while a refusal stands
constexpr size_t kMaxDrawsAtOnce = 256;
constexpr size_t kDigestLength = 32;

// A twentieth of the shortest period, since a block counts for that much longer.
uint64_t lease_for(const std::vector<Budget>& budgets) {
  uint64_t lease = 30'000;
  for (const Budget& budget : budgets) {
    if (budget.seconds != 0) lease = std::min(lease, uint64_t{budget.seconds} * 1000 / 20);
  }
  return std::max<uint64_t>(lease, 200);
}

// Several limits may name one account.
template <class Visit>
void for_each_account(std::span<const Limit> limits, Visit visit) {
  for (const Limit& limit : limits) {
    if (&*std::ranges::find(limits, limit.account, &Limit::account) == &limit) visit(limit);
  }
}

uint64_t least_of(uint64_t bytes, Terms terms) {
  return terms == Terms::as_much_as_fits ? std::min<uint64_t>(bytes, 1) : bytes;
}

}  // namespace

uint64_t SharedBudgets::Purse::credit(Time now) const {
  uint64_t sum = 0;
  for (const Block& block : blocks) sum += block.until > now ? block.amount : 0;
  return sum;
}

uint64_t SharedBudgets::Purse::take(uint64_t amount, Time now, std::deque<Block>* into) {
  for (Block& block : blocks) {
    const uint64_t part = block.until > now ? std::min(amount, block.amount) : 0;
    block.amount -= part;
    amount -= part;
    if (into != nullptr && part > 0)
      into->push_back({part, block.slice, block.until, block.is_overdrawn});
  }
  std::erase_if(blocks, [](const Block& block) { return block.amount == 0; });
  return amount;
}

LedgerStore::Draw SharedBudgets::Purse::hand_in(Time before) {
  LedgerStore::Draw draw = terms;
  draw.debt = std::exchange(debt, 0);
  for (const Block& block : blocks) {
    if (block.until <= before) draw.refunds.push_back({block.slice, block.amount});
  }
  std::erase_if(blocks, [&](const Block& block) { return block.until <= before; });
  return draw;
}

SharedBudgets::Purse& SharedBudgets::purse_for(const Party& party, std::span<const Limit> limits,
                                               const Limit& limit, Need::Kind kind) {
  constexpr std::array kKinds = {":bytes:", ":tokens:", ":names:"};
  key_.assign(party.name.empty() ? party.address.text() : party.name);
  key_.append(kKinds.at(static_cast<size_t>(kind)));
  const size_t prefix = key_.size();
  key_.append(limit.account);
  // So that no block outlasts the budget under which it was drawn.
  for (const Limit& each : limits) {
    if (each.account != limit.account) continue;
    append_number(key_, each.budget.amount, 8);
    append_number(key_, each.budget.seconds, 4);
  }
  if (const auto found = purses_.find(key_); found != purses_.end()) return found->second;
  LedgerStore::Draw terms{
      key_.substr(0, prefix) + sha256_hex(limit.account).substr(0, kDigestLength),
      {},
      Party::is_a_pod(party.name)};
  for (const Limit& each : limits) {
    if (each.account == limit.account) terms.budgets.push_back(each.budget);
  }
  terms.lease_ms = lease_for(terms.budgets);
  return purses_.emplace(key_, Purse{std::move(terms)}).first->second;
}

bool SharedBudgets::has(const Purse& purse, const Need& need, Time now) {
  if (need.kind != Need::Kind::name) return purse.credit(now) >= need.wanted;
  const auto paid = purse.names.find(need.name);
  return paid != purse.names.end() && paid->second > now;
}

bool SharedBudgets::must_draw(const Purse& purse, const Need& need, Time now) {
  if (has(purse, need, now)) return false;
  // A name that is in use may still be among those that the ledger has counted.
  if (now >= purse.short_until || purse.names.contains(need.name)) return true;
  // So may one that another replica has seen.
  if (need.kind == Need::Kind::name) {
    return purse.refused_names.size() < kMaxRefusedNames &&
           std::ranges::count(purse.refused_names, need.name) == 0;
  }
  return purse.room > 0 && purse.room + purse.credit(now) >= need.least;
}

const Limit* SharedBudgets::tightest_of(const Purse& purse, std::span<const Limit> limits,
                                        std::string_view account) {
  const Budget& budget = purse.terms.budgets.at(purse.tightest);
  return &*std::ranges::find_if(limits, [&](const Limit& limit) {
    return limit.account == account && limit.budget == budget;
  });
}

std::vector<std::string> SharedBudgets::short_purses(const Party& party,
                                                     std::span<const Limit> limits,
                                                     const Need& need, Time now) {
  std::vector<std::string> keys;
  for_each_account(limits, [&](const Limit& limit) {
    if (must_draw(purse_for(party, limits, limit, need.kind), need, now)) keys.push_back(key_);
  });
  return keys;
}

std::vector<LedgerStore::Drawn> SharedBudgets::send(Lock& lock,
                                                    const std::vector<std::string>& keys,
                                                    const std::vector<LedgerStore::Draw>& draws) {
  lock.unlock();
  const Time start = steady_clock::now();
  auto drawn = store_->draw(draws);
  const auto waited = std::chrono::ceil<milliseconds>(steady_clock::now() - start);
  lock.lock();
  last_wait_ms_ = static_cast<uint64_t>(waited.count());
  // A purse may have been dropped meanwhile.
  for (size_t i = 0; i < keys.size(); ++i) {
    const LedgerStore::Draw& asked = draws[i];
    const LedgerStore::Draw terms{asked.account, asked.budgets, asked.is_a_pods,
                                  lease_for(asked.budgets)};
    Purse& purse = purses_.try_emplace(keys[i], Purse{terms}).first->second;
    // It may have been made. To charge twice is safe, and to refund twice is not.
    if (!drawn) purse.debt += asked.debt;
  }
  return drawn.value_or(std::vector<LedgerStore::Drawn>());
}

void SharedBudgets::draw(Lock& lock, const std::vector<std::string>& keys, const Need& need) {
  const Time asked_at = steady_clock::now();
  std::vector<std::string> asked;
  std::vector<LedgerStore::Draw> draws;
  for (const std::string& key : keys) {
    const auto purse = purses_.find(key);
    if (purse == purses_.end() || !must_draw(purse->second, need, asked_at)) continue;
    asked.push_back(key);
    LedgerStore::Draw& draw = draws.emplace_back(purse->second.hand_in(Time::max()));
    // A block must outlast the wait for it.
    draw.lease_ms = std::max(draw.lease_ms, 3 * last_wait_ms_);
    draw.least = need.least;
    draw.wanted = need.wanted;
    draw.may_overdraw = need.kind == Need::Kind::tokens;
    if (need.kind == Need::Kind::name) draw.name = sha256_hex(need.name).substr(0, kDigestLength);
  }
  if (draws.empty()) return;
  const std::vector<LedgerStore::Drawn> answers = send(lock, asked, draws);
  for (size_t i = 0; i < answers.size(); ++i) {
    const LedgerStore::Drawn& drawn = answers[i];
    Purse& purse = purses_.at(asked[i]);
    const Time until = asked_at + milliseconds(draws[i].lease_ms);
    const bool is_short = drawn.granted < need.wanted || drawn.is_overdrawn;
    purse.room = drawn.room;
    purse.tightest = drawn.tightest;
    const Time now = steady_clock::now();
    if (need.kind != Need::Kind::name || now >= purse.short_until) {
      purse.short_until = is_short ? now + kRefusalStands : Time();
      purse.refused_names.clear();
    }
    if (need.kind == Need::Kind::name) {
      if (is_short) purse.refused_names.emplace_back(need.name);
      // Names come and go for as long as the gateway runs.
      std::erase_if(purse.names, [&](const auto& name) {
        return name.first == need.name || name.second + kNamesRemembered < asked_at;
      });
      if (!is_short) purse.names.emplace(need.name, until);
    } else if (drawn.granted > 0) {
      purse.blocks.push_back({drawn.granted, drawn.slice, until, drawn.is_overdrawn});
    }
  }
}

SharedBudgets::Time SharedBudgets::provide(Lock& lock, const Party& party,
                                           std::span<const Limit> limits, const Need& need) {
  // Another thread may use a block before the one that drew it does.
  constexpr int kMaxTries = 4;
  for (int tries = 0;; ++tries) {
    const Time now = steady_clock::now();
    const std::vector<std::string> keys = short_purses(party, limits, need, now);
    if (keys.empty() || tries == kMaxTries || !store_->is_usable()) return now;
    draw(lock, keys, need);
  }
}

SharedBudgets::Errand SharedBudgets::errand_for(const Party& party, std::span<const Limit> limits,
                                                const Need& need) {
  if (limits.empty() || !store_->is_usable()) return {};
  const Lock lock(mutex_);
  std::vector<std::string> keys = short_purses(party, limits, need, steady_clock::now());
  if (keys.empty()) return {};
  return [this, keys = std::move(keys), need, name = std::string(need.name)] {
    Lock own(mutex_);
    draw(own, keys, {need.kind, need.least, need.wanted, name});
  };
}

SharedBudgets::Errand SharedBudgets::before_spending(const Party& party,
                                                     std::span<const Limit> limits, uint64_t bytes,
                                                     Terms terms) {
  return errand_for(party, limits, {Need::Kind::amount, least_of(bytes, terms), bytes});
}

SharedBudgets::Errand SharedBudgets::before_reserving(const Party& party,
                                                      std::span<const Limit> limits,
                                                      uint64_t tokens) {
  return errand_for(party, limits, {Need::Kind::tokens, 1, tokens});
}

SharedBudgets::Errand SharedBudgets::before_counting(const Party& party,
                                                     std::span<const Limit> limits,
                                                     std::string_view name) {
  return errand_for(party, limits, {Need::Kind::name, 1, 1, name});
}

SharedBudgets::Grant SharedBudgets::spend(const Party& party, std::span<const Limit> limits,
                                          uint64_t bytes, Terms terms) {
  const Need need{Need::Kind::amount, least_of(bytes, terms), bytes};
  Lock lock(mutex_);
  const Time now = provide(lock, party, limits, need);
  if (!store_->is_usable()) return {0, limits.data()};
  Grant grant{bytes, nullptr};
  for_each_account(limits, [&](const Limit& limit) {
    const Purse& purse = purse_for(party, limits, limit, need.kind);
    if (const uint64_t credit = purse.credit(now); credit < grant.bytes)
      grant = {credit, tightest_of(purse, limits, limit.account)};
  });
  if (grant.exceeded != nullptr && terms != Terms::as_much_as_fits) grant.bytes = 0;
  if (terms == Terms::only_asking) return grant;
  for_each_account(limits, [&](const Limit& limit) {
    purse_for(party, limits, limit, need.kind).take(grant.bytes, now);
  });
  return grant;
}

const Limit* SharedBudgets::reserve(const Party& party, std::span<const Limit> limits,
                                    uint64_t tokens) {
  const Need need{Need::Kind::tokens, 1, tokens};
  Lock lock(mutex_);
  const Time now = provide(lock, party, limits, need);
  const Limit* full = store_->is_usable() ? nullptr : limits.data();
  for_each_account(limits, [&](const Limit& limit) {
    const Purse& purse = purse_for(party, limits, limit, need.kind);
    if (!has(purse, need, now)) full = tightest_of(purse, limits, limit.account);
  });
  if (full != nullptr) return full;
  for_each_account(limits, [&](const Limit& limit) {
    Purse& purse = purse_for(party, limits, limit, need.kind);
    purse.take(tokens, now, &purse.set_aside);
    // An overdraft admits one call, however small.
    for (Block& block : purse.blocks) block.until = block.is_overdrawn ? Time() : block.until;
  });
  return nullptr;
}

void SharedBudgets::settle(const Party& party, std::span<const Limit> limits, uint64_t reserved,
                           uint64_t spent) {
  const Lock lock(mutex_);
  const Time now = steady_clock::now();
  for_each_account(limits, [&](const Limit& limit) {
    Purse& purse = purse_for(party, limits, limit, Need::Kind::tokens);
    for (uint64_t left = reserved; left > 0 && !purse.set_aside.empty();) {
      Block& block = purse.set_aside.front();
      const uint64_t part = std::min(left, block.amount);
      // What was drawn past the budget pays for no other call.
      purse.blocks.push_back({part, block.slice, block.is_overdrawn ? Time() : block.until});
      left -= part;
      block.amount -= part;
      if (block.amount == 0) purse.set_aside.pop_front();
    }
    purse.debt = purse.take(purse.debt + spent, now);
    purse.short_until = {};
  });
}

const Limit* SharedBudgets::count_name(const Party& party, std::span<const Limit> limits,
                                       std::string_view name) {
  const Need need{Need::Kind::name, 1, 1, name};
  Lock lock(mutex_);
  const Time now = provide(lock, party, limits, need);
  const Limit* full = store_->is_usable() ? nullptr : limits.data();
  for_each_account(limits, [&](const Limit& limit) {
    const Purse& purse = purse_for(party, limits, limit, need.kind);
    if (!has(purse, need, now)) full = tightest_of(purse, limits, limit.account);
  });
  return full;
}

void SharedBudgets::hand_back(bool everything) {
  for (bool has_more = true; has_more && store_->is_usable();) {
    Lock lock(mutex_);
    const Time now = steady_clock::now();
    if (!everything && now < next_sweep_) return;
    const Time before = everything ? Time::max() : now;
    std::vector<std::string> keys;
    std::vector<LedgerStore::Draw> draws;
    std::erase_if(purses_, [&](const auto& entry) {
      const Purse& purse = entry.second;
      return purse.blocks.empty() && purse.set_aside.empty() && purse.debt == 0 &&
             purse.short_until < now &&
             std::ranges::all_of(
                 purse.names,
                 [&](const auto& name) { return name.second + kNamesRemembered < now; });
    });
    for (auto& [key, purse] : purses_) {
      const auto is_over = [&](const Block& block) { return block.until <= before; };
      if (purse.debt == 0 && std::ranges::none_of(purse.blocks, is_over)) continue;
      keys.push_back(key);
      draws.push_back(purse.hand_in(before));
      if (draws.size() == kMaxDrawsAtOnce) break;
    }
    has_more = !draws.empty() && send(lock, keys, draws).size() == kMaxDrawsAtOnce;
    // A sweep holds the lock, so it takes no more than a small part of the time.
    if (!has_more) next_sweep_ = now + (purses_.size() * std::chrono::microseconds(100));
  }
}

}  // namespace weir
