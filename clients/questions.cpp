#include "clients/questions.hpp"

#include <algorithm>

#include "base/digest.hpp"

namespace weir {

Questions::Ticket::Ticket(Questions& questions, std::shared_ptr<Entry> entry, bool is_new,
                          bool is_as_shown)
    : questions_(questions),
      entry_(std::move(entry)),
      place_(++entry_->question.count),
      is_new_(is_new) {
  entry_->places.emplace(place_, is_as_shown);
}

Questions::Ticket::~Ticket() {
  const std::lock_guard lock(questions_.mutex_);
  entry_->places.erase(place_);
}

Questions::Answer Questions::Ticket::answer() const {
  const std::lock_guard lock(questions_.mutex_);
  const bool is_anothers = entry_->answer == Answer::once && entry_->passes != place_;
  return is_anothers ? Answer::ask_again : entry_->answer;
}

const std::string& Questions::Ticket::answered_by() const { return entry_->user; }
const std::string& Questions::Ticket::id() const { return entry_->question.id; }

void Questions::forget_the_old(int64_t now) {
  std::erase_if(entries_, [&](const auto& entry) {
    return entry->answer != Answer::rejected && entry->places.empty() &&
           entry->last_used + kLifetimeMs < now;
  });
}

bool Questions::make_room(int64_t now, int64_t patience_ms) {
  const auto is_open = [](const auto& entry) { return entry->answer == Answer::awaited; };
  if (std::cmp_less(std::ranges::count_if(entries_, is_open), kMaxOpen)) return true;
  const auto stale = std::ranges::find_if(entries_, [&](const auto& entry) {
    return is_open(entry) && entry->places.empty() &&
           entry->question.asked_at + std::max<int64_t>(patience_ms, 60'000) < now;
  });
  if (stale == entries_.end()) return false;
  entries_.erase(stale);
  return true;
}

std::unique_ptr<Questions::Ticket> Questions::ask(PendingQuestion question, int64_t now,
                                                  int64_t patience_ms) {
  const std::lock_guard lock(mutex_);
  forget_the_old(now);
  auto found = std::ranges::find_if(entries_, [&](const auto& entry) {
    return entry->question.rule == question.rule &&
           entry->question.may_be_once == question.may_be_once &&
           (entry->answer != Answer::once || entry->question.request == question.request);
  });
  const bool is_new = found == entries_.end();
  const bool is_as_shown = is_new || (*found)->question.request == question.request;
  if (is_new) {
    if (!make_room(now, patience_ms)) return nullptr;
    constexpr size_t kIdBytes = 4;
    question.id = random_hex(kIdBytes);
    question.asked_at = now;
    found = entries_.insert(found, std::make_shared<Entry>(Entry{std::move(question)}));
  }
  const std::shared_ptr<Entry> entry = *found;
  entry->last_used = now;
  auto ticket = std::make_unique<Ticket>(*this, entry, is_new, is_as_shown);
  if (entry->answer == Answer::once) {
    entry->passes = entry->question.count;
    entries_.erase(found);
  }
  return ticket;
}

std::vector<PendingQuestion> Questions::collect(const Policy& policy, int64_t now, bool only_new) {
  std::unique_lock lock(mutex_);
  forget_the_old(now);
  std::vector<PendingQuestion> open;
  for (const std::shared_ptr<Entry>& entry : std::list(entries_)) {
    if (entry->answer != Answer::awaited || (only_new && std::exchange(entry->is_announced, true)))
      continue;
    if (!std::exchange(entry->is_reviewed, true)) {
      // No worker is to wait for this.
      lock.unlock();
      std::vector<std::string> warnings = warnings_on_rule(policy, entry->question.rule);
      lock.lock();
      entry->question.warnings = std::move(warnings);
    }
    open.emplace_back(entry->question).waiting = entry->places.size();
  }
  return open;
}

std::vector<PendingQuestion> Questions::list(const Policy& policy, int64_t now) {
  return collect(policy, now, false);
}

std::vector<PendingQuestion> Questions::take_new(const Policy& policy, int64_t now) {
  return collect(policy, now, true);
}

void Questions::settle(const std::string& id, Answer answer, const std::string& user, int64_t now) {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find_if(entries_, [&](const auto& entry) {
    return entry->question.id == id && entry->answer == Answer::awaited;
  });
  if (found == entries_.end()) return;
  Entry& entry = **found;
  entry.answer = answer;
  entry.user = user;
  entry.last_used = now;
  const auto shown = std::ranges::find_if(entry.places, [](const auto& at) { return at.second; });
  if (shown != entry.places.end()) entry.passes = shown->first;
  if (answer == Answer::ask_again || (answer == Answer::once && entry.passes != 0))
    entries_.erase(found);
  const auto is_rejected = [](const auto& each) { return each->answer == Answer::rejected; };
  if (std::cmp_greater(std::ranges::count_if(entries_, is_rejected), kMaxRejected))
    entries_.erase(std::ranges::find_if(entries_, is_rejected));
}

}  // namespace weir
