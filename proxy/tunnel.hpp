#pragma once

#include <memory>
#include <optional>

#include "net/connection.hpp"
#include "proxy/context.hpp"

namespace weir {

// Passes bytes both ways unread, through pipes in the kernel. Each direction ends on its own.
class Tunnel final : public Task {
 public:
  Tunnel(ProxyContext& proxy, std::unique_ptr<RequestContext> context, Connection&& client,
         Connection&& origin);

 private:
  struct Flow {
    Connection& from;
    Connection& to;
    uint64_t& count;
    std::optional<Pipe> pipe{};
    Permit pipe_permit{};
    size_t in_pipe = 0;
    bool is_bulk = false;

    bool is_empty() const { return in_pipe == 0 && from.in().empty() && to.unsent() == 0; }
    bool has_ended() const { return to.write_failed() || (from.input_ended() && is_empty()); }
  };

  enum class Wait : uint8_t { for_bytes, for_the_other_half, for_a_reader };

  void step() override;
  void on_deadline() override;
  void on_policy_change() override;
  void on_cancel() override;
  void on_out_of_memory() override { refuse(context_->out_of_memory()); }
  // Such bytes are read and charged before any goes on, rather than spliced.
  bool is_metered(const Flow& flow) const { return &flow == &outward_ && context_->is_budgeted(); }
  void refuse(const Refusal& refusal);
  void borrow_pipe(Flow& flow);
  void relay(Flow& flow);
  bool deliver(Flow& flow);
  void take_more(Flow& flow);
  void end(Connection& survivor, bool reset);
  Wait wait() const;
  void watch_time();

  ProxyContext& proxy_;
  std::unique_ptr<RequestContext> context_;
  Connection client_;
  Connection upstream_;
  Flow outward_;
  Flow inward_;
  std::optional<Wait> wait_;
  bool moved_ = false;
  bool over_budget_ = false;
  bool begun_ = false;
};

}  // namespace weir
