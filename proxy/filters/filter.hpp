#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <variant>

#include "base/buffer.hpp"
#include "base/job.hpp"
#include "clients/request_context.hpp"
#include "http/message.hpp"

namespace weir {

struct Continue {};

// The same hook is called again later. Meanwhile nothing passes that filter.
struct Pause {
  enum class Until : uint8_t {
    next_turn,      // it has more to do, once others have run
    resumed,        // it calls ProxiedRequest::resume
    whole_body,     // only from on_request_head; the head then leaves once all the body has passed
    start_of_body,  // the same, but past a limit the hook gets what has come
    answered,       // by a person; the hook is called whenever the policy is said to have changed
  };
  Until until = Until::next_turn;
  std::chrono::seconds time_limit = std::chrono::hours(1);
  size_t max_body = 0;  // for whole_body and start_of_body
  // What the request gets past either limit; by default over_limit.
  std::shared_ptr<const Refusal> refusal{};

  bool is_for_the_body() const {
    return until == Until::whole_body || until == Until::start_of_body;
  }
};

inline std::shared_ptr<const Refusal> too_long_to_hold(const RequestContext& context,
                                                       std::string cause) {
  return std::make_shared<const Refusal>(context.about_this(
      {.reason = Reason::over_limit, .subject = {}, .cause = std::move(cause), .status = 413}));
}

// The filter answers an allowed request itself, and nothing goes upstream.
struct JsonAnswer {
  std::string json;
};

using Step = std::variant<Continue, Pause, Refusal, Fault, JsonAnswer>;

inline Step step_of(std::optional<Refusal> refusal) {
  return refusal ? Step(std::move(*refusal)) : Continue();
}
inline bool continues(const Step& step) { return std::holds_alternative<Continue>(step); }

// Starts a job, or goes on with one that has yielded. False if it has yielded again.
template <class Start>
bool run_job(Job& job, Start start) {
  if (job.done()) {
    job = start();
  } else {
    job.resume();
  }
  return job.done();
}

// One judgement of a request or its response, with no socket and no clock.
//
// A body hook takes what it can from `in` and appends to `out` what may go on; nothing is added to
// `in` while it is paused. With `last`, Continue means that it has given all that it held. The
// trailers' hook follows, even where there are none. After a WebSocket's handshake, the two bodies
// are its frames.
class Filter {
 public:
  Filter() = default;
  Filter(const Filter&) = delete;
  Filter& operator=(const Filter&) = delete;
  virtual ~Filter() = default;

  // For a trace. It is static text.
  virtual std::string_view name() const = 0;

  virtual Step on_request_head(RequestContext& /*context*/, RequestHead& /*head*/) {
    return Continue();
  }
  virtual Step on_request_body(RequestContext& /*context*/, Buffer& in, Buffer& out,
                               bool /*last*/) {
    return pass(in, out);
  }
  virtual Step on_request_trailers(RequestContext& /*context*/, Fields& /*trailers*/) {
    return Continue();
  }
  // The head, and so much of the body, is about to be sent once more. It cannot pause.
  virtual std::optional<Refusal> on_retry(RequestContext& /*context*/, size_t /*body_size*/) {
    return std::nullopt;
  }

  // Also for each interim head, at which it cannot pause.
  virtual Step on_response_head(RequestContext& /*context*/, ResponseHead& /*head*/) {
    return Continue();
  }
  virtual Step on_response_body(RequestContext& /*context*/, Buffer& in, Buffer& out,
                                bool /*last*/) {
    return pass(in, out);
  }
  virtual Step on_response_trailers(RequestContext& /*context*/, Fields& /*trailers*/) {
    return Continue();
  }

 protected:
  static Step pass(Buffer& in, Buffer& out) {
    out.take_all(in);
    return Continue();
  }
};

}  // namespace weir
