#pragma once

#include <chrono>
#include <memory>

#include "clients/request_context.hpp"

namespace weir {

// A refused request or connection, while it waits for a person. Nothing is resolved or dialled
// for it meanwhile.
class HeldRequest {
 public:
  enum class State : uint8_t { waiting, judge_anew, refused };

  // Puts the question. The context must say that it may_ask about the refusal.
  HeldRequest(RequestContext& context, Refusal refusal);

  // Look again whenever the sandbox's policy is said to have changed.
  State state();
  std::chrono::seconds time_limit() const;
  // If it ends now. It tells the agent what became of the question.
  const Refusal& refusal() const { return refusal_; }

 private:
  void put_question();
  State take_answer();

  RequestContext& context_;
  Refusal refusal_;
  std::string cause_;  // as the rules gave it
  Proposal proposal_;
  std::unique_ptr<Questions::Ticket> ticket_;
};

}  // namespace weir
