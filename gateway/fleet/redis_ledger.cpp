#include "gateway/fleet/redis_ledger.hpp"

#include <map>

#include <nlohmann/json.hpp>

#include "base/digest.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace weir {
namespace {

constexpr auto kAnswerLimit = std::chrono::seconds(1);

class DataLoss : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

const std::string& ledger_script() {
  static const std::map<std::string, std::string> kFiles = {
#include "ledger_script.inc"
  };
  return kFiles.at("ledger.lua");
}

// Lua counts in doubles.
uint64_t countable(uint64_t amount) { return std::min(amount, uint64_t{1} << 50); }

nlohmann::json in_json(const LedgerStore::Draw& draw) {
  nlohmann::json ask = {{"budgets", nlohmann::json::array()},
                        {"refunds", nlohmann::json::array()},
                        {"is_a_pods", draw.is_a_pods},
                        {"lease", draw.lease_ms},
                        {"debt", countable(draw.debt)},
                        {"least", countable(draw.least)},
                        {"wanted", countable(draw.wanted)},
                        {"may_overdraw", draw.may_overdraw},
                        {"name", draw.name}};
  for (const Budget& budget : draw.budgets) {
    ask["budgets"].push_back(
        {{"amount", countable(budget.amount)}, {"period", uint64_t{budget.seconds} * 1000}});
  }
  for (const LedgerStore::Refund& refund : draw.refunds)
    ask["refunds"].push_back({{"slice", refund.slice}, {"amount", refund.amount}});
  return ask;
}

}  // namespace

RedisLedger::RedisLedger(LedgerAddress address, std::filesystem::path memory)
    : address_(std::move(address)),
      memory_(std::move(memory)),
      tls_(address_.uses_tls ? std::optional<TlsClient>(address_.roots) : std::nullopt) {
  if (memory_.empty() || !std::filesystem::exists(memory_)) return;
  const std::string text = read_file(memory_, 1);
  const std::vector<std::string_view> words = split(trim(text), ' ');
  if (words.size() != 3 || !parse_decimal(words[1]) || !parse_decimal(words[2]))
    throw InputError(quote(memory_.string()) +
                     " is damaged; remove it to trust the ledger as it is");
  seen_ = remembered_ = {std::string(words[0]), *parse_decimal(words[1]), *parse_decimal(words[2])};
}

std::string RedisLedger::trouble() const {
  const std::lock_guard lock(mutex_);
  return trouble_;
}

RedisLink::Command RedisLedger::script_call(const Draw* draw, bool accepts) const {
  static const std::string kDigest = [] {
    Digest digest(Digest::Kind::sha1);
    digest.add(ledger_script());
    return digest.hex();
  }();
  nlohmann::json ask =
      draw != nullptr ? in_json(*draw) : nlohmann::json{{"new_id", random_hex(16)}};
  if (accepts) ask["accept"] = true;
  if (!is_usable_) ask["tries_to_write"] = true;
  const std::lock_guard lock(mutex_);
  ask["seen"] = {{"id", seen_.id}, {"changes", seen_.changes}, {"time", seen_.time}};
  if (draw == nullptr) return {"EVALSHA", kDigest, "1", "weir:ledger", ask.dump()};
  return {"EVALSHA", kDigest, "2", "weir:ledger", "weir:" + draw->account, ask.dump()};
}

std::vector<RedisLink::Reply> RedisLedger::run(const Commands& commands) {
  const auto deadline = std::chrono::steady_clock::now() + kAnswerLimit;
  std::unique_ptr<RedisLink> link;
  std::unique_lock lock(mutex_);
  for (; !link && !idle_.empty(); idle_.pop_back()) {
    if (!idle_.back()->is_stale()) link = std::move(idle_.back());
  }
  const std::vector<Endpoint> endpoints = endpoints_;
  lock.unlock();
  if (!link) {
    link = std::make_unique<RedisLink>(address_, endpoints, tls_ ? &*tls_ : nullptr, deadline);
    link->run({{"SCRIPT", "LOAD", ledger_script()}}, deadline);
  }
  std::vector<RedisLink::Reply> replies = link->run(commands, deadline);
  lock.lock();
  idle_.push_back(std::move(link));
  return replies;
}

LedgerStore::Drawn RedisLedger::take_answer(const RedisLink::Reply& reply) {
  if (reply.size() != 8)
    throw DataLoss("has lost data, so nobody knows what was spent (see weir ledger accept)");
  const auto number = [&](size_t at) { return parse_decimal(reply[at]).value_or(0); };
  const std::lock_guard lock(mutex_);
  // Answers may overtake each other.
  if (reply[0] == seen_.id) {
    seen_.changes = std::max(seen_.changes, number(1));
    seen_.time = std::max(seen_.time, number(2));
  } else if (number(2) >= seen_.time) {
    seen_ = {reply[0], number(1), number(2)};
  }
  return {number(3), number(4), number(5), number(6), number(7) != 0};
}

void RedisLedger::note_failure(const std::runtime_error& error) {
  const bool is_loss = dynamic_cast<const DataLoss*>(&error) != nullptr;
  const std::lock_guard lock(mutex_);
  trouble_ = std::string(is_loss ? "the ledger " : "the ledger cannot be used: ") + error.what();
  is_usable_ = false;
  idle_.clear();
}

std::optional<std::vector<LedgerStore::Drawn>> RedisLedger::draw(std::span<const Draw> draws) {
  if (!is_usable_) return std::nullopt;
  Commands commands;
  for (const Draw& each : draws) commands.push_back(script_call(&each));
  draws_ += draws.size();
  try {
    std::vector<Drawn> answers;
    for (const RedisLink::Reply& reply : run(commands)) answers.push_back(take_answer(reply));
    return answers;
  } catch (const std::runtime_error& error) {
    note_failure(error);
    return std::nullopt;
  }
}

void RedisLedger::inspect_server() {
  std::vector<Endpoint> endpoints =
      is_usable_ ? std::vector<Endpoint>() : ServiceLink::look_up(address_.server);
  if (!endpoints.empty()) {
    const std::lock_guard lock(mutex_);
    endpoints_ = std::move(endpoints);
  }
  const std::string about = join(run({{"INFO"}}).front(), "");
  const auto says = [&](const std::string& line) {
    return about.find("\n" + line + "\r") != std::string::npos;
  };
  has_append_only_file_ = says("aof_enabled:1");
  if (says("role:slave")) throw std::runtime_error("it is a replica, and not the primary");
  if (!says("maxmemory:0") && !says("maxmemory_policy:noeviction") &&
      about.find("\nmaxmemory_policy:") != std::string::npos) {
    throw DataLoss("may drop accounts unnoticed, since its maxmemory-policy is not noeviction");
  }
}

void RedisLedger::remember() {
  std::unique_lock lock(mutex_);
  const Seen seen = seen_;
  lock.unlock();
  if (memory_.empty() || (seen.id == remembered_.id && seen.changes == remembered_.changes)) return;
  remembered_ = seen;
  try {
    replace_file(memory_,
                 seen.id + " " + std::to_string(seen.changes) + " " + std::to_string(seen.time),
                 0600);
  } catch (const InputError&) {
    // An older note, or none, still serves. This process knows better while it runs.
    remembered_ = {};
  }
}

void RedisLedger::check() {
  try {
    const auto now = std::chrono::steady_clock::now();
    if (!is_usable_ || now > next_inspection_) {
      inspect_server();
      next_inspection_ = now + std::chrono::seconds(5);
    }
    take_answer(run({script_call(nullptr)}).front());
    const std::lock_guard lock(mutex_);
    trouble_.clear();
    is_usable_ = true;
  } catch (const std::runtime_error& error) {
    note_failure(error);
  }
  remember();
}

void RedisLedger::accept_loss() {
  inspect_server();
  take_answer(run({script_call(nullptr, true)}).front());
}

}  // namespace weir
