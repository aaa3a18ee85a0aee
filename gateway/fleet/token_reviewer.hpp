#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <filesystem>
#include <mutex>
#include <thread>

#include "audit/record.hpp"
#include "base/text.hpp"
#include "certs/tls_settings.hpp"

namespace weir {

// Where a pod finds its cluster's API, and its own token and the API's CA.
struct ClusterAccess {
  Destination api;
  std::filesystem::path account_folder;
};

// Asks the cluster whose a projected token is, and remembers the answer. Safe on any thread.
class TokenReviewer {
 public:
  using Time = std::chrono::steady_clock::time_point;
  static constexpr std::string_view kAudience = "weir";

  struct Review {
    enum class Outcome : uint8_t { awaited, accepted, rejected, unavailable };
    Outcome outcome = Outcome::awaited;
    Workload workload{};  // without the client's name
    std::string cause{};
    Time until{};
  };

  // NAMESPACE/NAME, as the token itself claims. Empty for what is no such token.
  static std::string claimed_account(std::string_view token);

  // Throws InputError.
  explicit TokenReviewer(ClusterAccess access);

  // Does not wait. Ask again while the outcome is awaited.
  Review review(const std::string& token, const IpAddress& source);

 private:
  struct Entry {
    Review review{};
    Time renew_at{};
    bool is_queued = false;
  };

  void work(const std::stop_token& stop);
  Review ask_the_cluster(const std::string& token) const;

  ClusterAccess access_;
  TlsClient tls_;
  std::mutex mutex_;
  std::condition_variable_any has_work_;
  StringMap<Entry> entries_;  // by the token's digest
  // With where each came from. A renewal has no address, and goes first.
  std::deque<std::pair<std::string, IpAddress>> queue_;
  Time next_sweep_;
  std::vector<std::jthread> threads_;
};

}  // namespace weir
