#pragma once

#include <deque>

#include "dns/message.hpp"
#include "gateway/sidecar/gateway_call.hpp"

namespace weir {

// Takes a pod's DNS queries to the gateway, which judges and records them, over one connection.
// Where the gateway allows a name, the pod gets a synthetic address for it.
class QueryCarrier final : public Task {
 public:
  using Answer = std::function<void(const std::string& reply)>;

  explicit QueryCarrier(SidecarContext& context) : Task(context.loop), context_(context) {}

  // False for a message that gets no answer. Otherwise `answer` is called once, perhaps at once.
  bool ask(std::string_view message, bool is_udp, Answer answer);

 private:
  struct Waiting {
    Query query;
    std::string message;
    size_t limit;
    Answer answer;

    void fail() const { answer(build_reply(query, {ResponseCode::server_failure}, limit)); }
  };

  void step() override;
  void on_deadline() override;
  void exchange();
  void take_reply(const Waiting& waiting, std::string_view reply);
  void fail_all();

  SidecarContext& context_;
  std::optional<GatewayCall> call_;
  std::deque<Waiting> waiting_;  // the gateway answers in order
  size_t sent_ = 0;
  Clock::time_point renew_at_;
};

// A DNS message as it is sent over TCP.
std::string with_length(std::string_view message);

}  // namespace weir
