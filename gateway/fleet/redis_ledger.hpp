#pragma once

#include <atomic>
#include <filesystem>
#include <mutex>

#include "clients/budgets/ledger_store.hpp"
#include "gateway/fleet/redis_link.hpp"

namespace weir {

// The ledger in Redis or Valkey; ledger.lua is its other half. After any failure it refuses at
// once, without a try, until check() has found it sound.
class RedisLedger final : public LedgerStore {
 public:
  // What it has seen of the ledger is also kept in `memory`, unless that is empty.
  RedisLedger(LedgerAddress address, std::filesystem::path memory);

  std::optional<std::vector<Drawn>> draw(std::span<const Draw> draws) override;
  bool is_usable() const override { return is_usable_; }
  std::string trouble() const override;

  // For one thread, to call again and again.
  void check();
  // Lets a ledger that has lost data be used with what it has left. Throws std::runtime_error.
  void accept_loss();

  std::string place() const { return address_.server.text(); }
  // As of the last check. Without it, a crash of the server loses charges.
  bool has_append_only_file() const { return has_append_only_file_; }
  uint64_t draws() const { return draws_; }

 private:
  struct Seen {
    std::string id{};
    uint64_t changes = 0;
    uint64_t time = 0;  // by the ledger's clock
  };
  using Commands = std::vector<RedisLink::Command>;

  RedisLink::Command script_call(const Draw* draw, bool accepts = false) const;
  std::vector<RedisLink::Reply> run(const Commands& commands);
  Drawn take_answer(const RedisLink::Reply& reply);
  void inspect_server();
  void remember();
  void note_failure(const std::runtime_error& error);

  const LedgerAddress address_;
  const std::filesystem::path memory_;
  const std::optional<TlsClient> tls_;
  std::atomic<bool> is_usable_ = false;
  std::atomic<bool> has_append_only_file_ = false;
  std::atomic<uint64_t> draws_ = 0;
  mutable std::mutex mutex_;
  std::string trouble_;
  std::vector<Endpoint> endpoints_;
  std::vector<std::unique_ptr<RedisLink>> idle_;
  Seen seen_;
  // These two are the checking thread's.
  Seen remembered_;
  ServiceLink::Deadline next_inspection_;
};

}  // namespace weir
