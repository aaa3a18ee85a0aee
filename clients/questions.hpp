#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "policy/approval.hpp"

namespace weir {

// A request that no rule allows, as a person sees it. What is approved never changes under its ID.
struct PendingQuestion {
  std::string id{};
  std::string sandbox{};
  std::string sandbox_id{};
  std::string host{};
  std::string request{};  // the first that asked
  std::string rule{};
  std::string wider_rule{};
  bool may_be_once = false;
  std::vector<std::string> warnings{};
  int64_t asked_at = 0;  // in milliseconds of Unix time
  uint64_t count = 0;    // of requests that have asked it
  uint64_t waiting = 0;
};

// One sandbox's questions under --ask, and their answers. Safe on any thread.
class Questions {
  struct Entry;

 public:
  static constexpr size_t kMaxOpen = 20;
  static constexpr size_t kMaxRejected = 1000;
  // How long a question stays after its last request, and an answer for once waits for the retry.
  static constexpr int64_t kLifetimeMs = 3'600'000;

  enum class Answer : uint8_t {
    awaited,
    once,       // for this request
    ask_again,  // its rule has been granted, or another request got the one pass
    rejected,
  };

  // A request's place at a question.
  class Ticket {
   public:
    Ticket(Questions& questions, std::shared_ptr<Entry> entry, bool is_new, bool is_as_shown);
    Ticket(const Ticket&) = delete;
    Ticket& operator=(const Ticket&) = delete;
    ~Ticket();

    Answer answer() const;
    // Once there is an answer.
    const std::string& answered_by() const;
    const std::string& id() const;
    bool is_new() const { return is_new_; }

   private:
    Questions& questions_;
    std::shared_ptr<Entry> entry_;
    uint64_t place_;
    bool is_new_;
  };

  // Folds it into an earlier question with the same rule, if there is one. Null if there is no
  // room: a question gives up its place only once it is older than `patience_ms` and nothing waits.
  std::unique_ptr<Ticket> ask(PendingQuestion question, int64_t now, int64_t patience_ms);

  // Oldest first. Their warnings are worked out here, the first time.
  std::vector<PendingQuestion> list(const Policy& policy, int64_t now);
  // Those that this has not given before.
  std::vector<PendingQuestion> take_new(const Policy& policy, int64_t now);
  // `once` is for a request like the one shown: that which has waited longest, or the next retry.
  void settle(const std::string& id, Answer answer, const std::string& user, int64_t now);

 private:
  struct Entry {
    PendingQuestion question;
    int64_t last_used = 0;
    std::map<uint64_t, bool> places{};  // of those that wait, and whether each is as shown
    Answer answer = Answer::awaited;
    std::string user{};
    uint64_t passes = 0;  // the place that `once` is for
    bool is_reviewed = false;
    bool is_announced = false;
  };

  void forget_the_old(int64_t now);
  bool make_room(int64_t now, int64_t patience_ms);
  std::vector<PendingQuestion> collect(const Policy& policy, int64_t now, bool only_new);

  std::mutex mutex_;
  std::list<std::shared_ptr<Entry>> entries_;
};

}  // namespace weir
