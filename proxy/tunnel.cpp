#include "proxy/tunnel.hpp"

#include <utility>

#include "net/lingering_close.hpp"
#include "proxy/limits.hpp"

namespace weir {

Tunnel::Tunnel(ProxyContext& proxy, std::unique_ptr<RequestContext> context, Connection&& client,
               Connection&& origin)
    : Task(proxy.loop, context->client().group()),
      proxy_(proxy),
      context_(std::move(context)),
      client_(*this, std::move(client)),
      upstream_(*this, std::move(origin)),
      outward_{client_, upstream_, context_->record().source_bytes},
      inward_{upstream_, client_, context_->record().destination_bytes} {
  // It may be the last to close.
  upstream_.keep(context_->client().permit);
}

void Tunnel::on_policy_change() {
  if (const auto refusal = context_->judge_again()) refuse(*refusal);
}

void Tunnel::refuse(const Refusal& refusal) {
  context_->note_refusal(refusal);
  client_.reset_on_close();
  upstream_.reset_on_close();
  finish();
}

void Tunnel::on_cancel() {
  client_.reset_on_close();
  // What a client has sent whole is still delivered.
  if (outward_.has_ended()) return;
  upstream_.reset_on_close();
  context_->note_fault({"connection_terminated", "the sandbox or the gateway stopped"});
}

void Tunnel::step() {
  // The rules may have changed while it was being set up.
  if (!std::exchange(begun_, true)) on_policy_change();
  if (finished()) return;
  relay(outward_);
  relay(inward_);
  watch_time();
  // A reset is passed on as one, after the bytes that came before it.
  if (over_budget_) {
    client_.reset_on_close();
    end(upstream_, true);
  } else if (upstream_.read_failed() && inward_.has_ended()) {
    end(client_, true);
  } else if (client_.read_failed() && outward_.has_ended()) {
    end(upstream_, true);
  } else if (outward_.has_ended() && inward_.has_ended()) {
    if (upstream_.write_failed() || client_.write_failed()) {
      end(upstream_.write_failed() ? client_ : upstream_, false);
    }
    finish();
  }
}

void Tunnel::relay(Flow& flow) {
  if (deliver(flow) && !flow.to.write_failed() && !over_budget_) {
    take_more(flow);
    deliver(flow);
  }
  if (flow.pipe && flow.in_pipe == 0) {
    proxy_.pipes.give_back(std::move(*flow.pipe));
    flow.pipe.reset();
    flow.pipe_permit = {};
  }
}

// True if nothing is left waiting.
bool Tunnel::deliver(Flow& flow) {
  Buffer& in = flow.from.in();
  uint64_t granted = in.size();
  if (is_metered(flow) && !in.empty()) {
    if (context_->draws_for(in.size(), Terms::as_much_as_fits)) {
      wake();
      return false;
    }
    const auto refusal = context_->spend(in.size(), Terms::as_much_as_fits, &granted);
    if (refusal) context_->note_refusal(*refusal);
    over_budget_ = refusal.has_value();
  }
  flow.to.out().append(in.view().substr(0, granted));
  flow.count += granted;
  in.clear();
  const size_t waiting = flow.to.unsent();
  if (flow.from.input_ended() && !flow.from.read_failed() && flow.in_pipe == 0 && !over_budget_)
    flow.to.close_output();
  flow.to.flush();
  bool moved = flow.to.unsent() < waiting;
  if (flow.pipe && flow.to.out().empty()) {
    const size_t count = flow.to.splice_from(flow.pipe->read_end.get(), flow.in_pipe);
    flow.in_pipe -= count;
    moved = moved || count > 0;
  }
  moved_ = moved_ || moved;
  return flow.is_empty();
}

// A stalled tunnel keeps its pipe, so a sandbox has only a few. The others copy.
void Tunnel::borrow_pipe(Flow& flow) {
  Permit permit = context_->acquire(Limiter::Kind::pipe);
  if (permit.excess() == 0) flow.pipe = proxy_.pipes.take();
  if (flow.pipe) flow.pipe_permit = std::move(permit);
}

void Tunnel::take_more(Flow& flow) {
  if (flow.from.input_ended() || !flow.from.may_have_input()) return;
  const bool splices = flow.is_bulk && !is_metered(flow) && !client_.is_wrapped();
  if (!flow.pipe && splices) borrow_pipe(flow);
  if (flow.pipe && splices) {
    const size_t most = loop().is_shared() ? Pipe::kCapacity / 4 : Pipe::kCapacity;
    flow.in_pipe = flow.from.splice_into(flow.pipe->write_end.get(), most);
    flow.count += flow.in_pipe;
    return;
  }
  if (flow.from.fill() && flow.from.readiness().hung_up()) flow.from.fill();
  // Less than this is cheaper to copy.
  constexpr size_t kWorthAPipe = size_t{8} * 1024;
  flow.is_bulk = flow.is_bulk || flow.from.in().size() >= kWorthAPipe;
}

void Tunnel::end(Connection& survivor, bool reset) {
  loop().spawn<LingeringClose>(
      loop(), context_->client().group(), std::move(survivor),
      reset ? LingeringClose::Ending::reset : LingeringClose::Ending::clean);
  finish();
}

Tunnel::Wait Tunnel::wait() const {
  if (!outward_.is_empty() || !inward_.is_empty()) return Wait::for_a_reader;
  return outward_.has_ended() || inward_.has_ended() ? Wait::for_the_other_half : Wait::for_bytes;
}

void Tunnel::watch_time() {
  const Wait now = wait();
  const bool moved = std::exchange(moved_, false);
  if (std::exchange(wait_, now) == now && !moved) return;
  switch (now) {
    case Wait::for_a_reader: set_deadline(kStallLimit); break;
    case Wait::for_the_other_half: set_deadline(kHalfClosedLimit); break;
    case Wait::for_bytes: set_deadline(kSilenceLimit); break;
  }
}

void Tunnel::on_deadline() {
  if (wait_ == Wait::for_a_reader) {
    context_->note_fault(stalled_reader());
  } else {
    context_->note_fault(
        {"connection_read_timeout", wait_ == Wait::for_bytes
                                        ? "no byte moved for two hours"
                                        : "one side had closed, and no byte moved for 30 minutes"});
  }
  client_.reset_on_close();
  upstream_.reset_on_close();
  finish();
}

}  // namespace weir
