#include "policy/budgets/ledger.hpp"

#include <algorithm>
#include <utility>

namespace weir {
namespace {

// A period slides in steps of this part of it.
constexpr uint64_t kSlicesInPeriod = 100;

uint64_t period_of(const Budget& budget) { return uint64_t{budget.seconds} * 1000; }

template <class Value>
Value& account_in(StringMap<Value>& accounts, std::string_view name) {
  const auto found = accounts.find(name);
  return found != accounts.end() ? found->second : accounts[std::string(name)];
}

// The same rule may stand twice with different periods, and its account must serve both.
uint64_t longest_period(std::span<const Limit> limits, std::string_view account) {
  uint64_t longest = 0;
  for (const Limit& limit : limits) {
    if (limit.account == account) longest = std::max(longest, period_of(limit.budget));
  }
  return longest;
}

// KIND TIME WHAT ACCOUNT, where the kind is u for bytes, e for bytes of long ago, or n for a name.
void add_line(std::string* journal, char kind, uint64_t time, std::string_view what,
              std::string_view account) {
  if (journal == nullptr) return;
  journal->append(1, kind)
      .append(" " + std::to_string(time) + " ")
      .append(what)
      .append(" " + to_hex(account) + "\n");
}

std::string from_hex(std::string_view digits) {
  std::string bytes;
  for (; digits.size() >= 2; digits.remove_prefix(2))
    bytes += static_cast<char>((hex_value(digits[0]) * 16) + hex_value(digits[1]));
  return bytes;
}

}  // namespace

Ledger::Room Ledger::room(std::span<const Limit> limits, uint64_t now, std::string_view account) {
  Room room;
  for (const Limit& limit : limits) {
    if (!account.empty() && limit.account != account) continue;
    Uploads& uploads = account_in(uploads_, limit.account);
    if (limit.budget.seconds != 0) {
      const uint64_t kept = longest_period(limits, limit.account);
      for (; !uploads.slices.empty() && uploads.slices.front().last + kept < now;
           uploads.slices.pop_front()) {
        uploads.in_slices -= uploads.slices.front().bytes;
      }
    }
    const uint64_t left = limit.budget.amount - std::min(spent(limit, now), limit.budget.amount);
    if (left < room.bytes) room = {left, &limit};
  }
  return room;
}

void Ledger::spend(std::span<const Limit> limits, uint64_t bytes, uint64_t now) {
  for (const Limit& limit : limits) {
    if (&*std::ranges::find(limits, limit.account, &Limit::account) != &limit) continue;
    Uploads& uploads = account_in(uploads_, limit.account);
    uploads.ever += bytes;
    uploads.in_slices += bytes;
    // With no period, one slice holds it all, in case a reload brings one.
    const uint64_t period = longest_period(limits, limit.account);
    uploads.has_period = period != 0;
    if (std::string* journal = journal_for(uploads.has_period))
      add_line(journal, 'u', now, std::to_string(bytes), limit.account);
    if (uploads.slices.empty() ||
        (period != 0 && now > uploads.slices.back().opened + (period / kSlicesInPeriod))) {
      uploads.slices.push_back({now, now, 0});
    }
    Slice& newest = uploads.slices.back();
    newest.last = std::max(newest.last, now);
    newest.bytes += bytes;
  }
}

bool Ledger::has_room(Names& names, const Budget& budget, uint64_t now) {
  const uint64_t period = period_of(budget);
  if (names.last_used.size() >= budget.amount && period != 0 && names.oldest + period < now) {
    std::erase_if(names.last_used, [&](const auto& entry) { return entry.second + period < now; });
    names.oldest = now;
    for (const auto& [name, used] : names.last_used) names.oldest = std::min(names.oldest, used);
  }
  return names.last_used.size() < budget.amount;
}

const Limit* Ledger::count_name(std::span<const Limit> limits, std::string_view name,
                                uint64_t now) {
  for (const Limit& limit : limits) {
    Names& names = account_in(names_, limit.account);
    if (!names.last_used.contains(name) && !has_room(names, limit.budget, now)) return &limit;
  }
  for (const Limit& limit : limits) {
    Names& names = account_in(names_, limit.account);
    const uint64_t period = longest_period(limits, limit.account);
    names.has_period = period != 0;
    // A name that stays in use is written again once in each slice of its period.
    const uint64_t slice = period == 0 ? UINT64_MAX : period / kSlicesInPeriod;
    const uint64_t before = std::exchange(account_in(names.last_used, name), now);
    if (before == 0 || before / slice != now / slice)
      add_line(journal_for(names.has_period), 'n', now, name, limit.account);
  }
  return nullptr;
}

uint64_t Ledger::spent(const Limit& limit, uint64_t now) const {
  const auto found = uploads_.find(limit.account);
  if (found == uploads_.end()) return 0;
  if (limit.budget.seconds == 0) return found->second.ever;
  uint64_t bytes = found->second.in_slices;
  for (const Slice& slice : found->second.slices) {
    if (slice.last + period_of(limit.budget) >= now) break;
    bytes -= slice.bytes;
  }
  return bytes;
}

uint64_t Ledger::names_used(const Limit& limit, uint64_t now) const {
  const auto found = names_.find(limit.account);
  if (found == names_.end()) return 0;
  return static_cast<uint64_t>(
      std::ranges::count_if(found->second.last_used, [&](const auto& name) {
        return limit.budget.seconds == 0 || name.second + period_of(limit.budget) >= now;
      }));
}

std::string Ledger::snapshot() const {
  std::string lines;
  for (const auto& [account, uploads] : uploads_) {
    if (only_periods_ && !uploads.has_period) continue;
    if (!only_periods_)
      add_line(&lines, 'e', 0, std::to_string(uploads.ever - uploads.in_slices), account);
    for (const Slice& slice : uploads.slices)
      add_line(&lines, 'u', slice.last, std::to_string(slice.bytes), account);
  }
  for (const auto& [account, names] : names_) {
    if (only_periods_ && !names.has_period) continue;
    for (const auto& [name, time] : names.last_used) add_line(&lines, 'n', time, name, account);
  }
  return lines;
}

void Ledger::forget_the_old(uint64_t now) {
  constexpr uint64_t kLongestPeriod = 86'400'000;
  for (auto& [account, uploads] : uploads_) {
    for (; !uploads.slices.empty() && uploads.slices.front().last + kLongestPeriod < now;
         uploads.slices.pop_front()) {
      uploads.in_slices -= uploads.slices.front().bytes;
    }
  }
  for (auto& [account, names] : names_)
    std::erase_if(names.last_used,
                  [&](const auto& name) { return name.second + kLongestPeriod < now; });
}

bool Ledger::replay(std::string_view line, bool only_periods) {
  const std::string_view kind = take_until(line, ' ');
  const auto when = parse_decimal(take_until(line, ' '));
  const std::string_view what = take_until(line, ' ');
  const std::string account = from_hex(line);
  if (!when || to_hex(account) != line) return false;
  const uint64_t time = *when;
  if (kind == "n") {
    names_[account].has_period = only_periods;
    names_[account].last_used[std::string(what)] = time;
    return true;
  }
  const auto amount = parse_decimal(what);
  if (!amount || (kind != "u" && kind != "e")) return false;
  const uint64_t bytes = *amount;
  Uploads& uploads = uploads_[account];
  uploads.has_period = only_periods;
  if (!only_periods) uploads.ever += bytes;
  if (kind == "e") return true;
  uploads.in_slices += bytes;
  uploads.slices.push_back({time, time, bytes});
  constexpr size_t kMaxReplayedSlices = 8192;
  if (uploads.slices.size() >= kMaxReplayedSlices) join_slices(uploads, time);
  return true;
}

// The period is not known here. But a charge that still counts is younger than it, so a slice that
// is short for its age is short for the period.
void Ledger::join_slices(Uploads& uploads, uint64_t now) {
  std::deque<Slice> joined;
  for (const Slice& slice : uploads.slices) {
    const uint64_t length = (now - std::min(now, slice.last)) / kSlicesInPeriod;
    if (joined.empty() || slice.last > joined.back().opened + length) {
      joined.push_back(slice);
    } else {
      joined.back().last = std::max(joined.back().last, slice.last);
      joined.back().bytes += slice.bytes;
    }
  }
  uploads.slices = std::move(joined);
}

}  // namespace weir
