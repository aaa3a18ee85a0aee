#include "net/relay.hpp"

namespace weir {
namespace {

// True once this direction is over.
bool pass(Connection& from, Connection& to) {
  to.flush();
  if (!to.congested()) {
    from.fill();
    to.out().append(from.in().view());
    from.in().clear();
    to.flush();
  }
  const bool over = from.input_ended() && to.unsent() == 0;
  if (over && !from.read_failed()) to.close_output();
  return over;
}

}  // namespace

Relay::Relay(EventLoop& loop, Fd one, Fd other)
    : Task(loop), one_(*this, std::move(one)), other_(*this, std::move(other)) {}

Relay::Relay(EventLoop& loop, Connection&& one, Connection&& other)
    : Task(loop), one_(*this, std::move(one)), other_(*this, std::move(other)) {}

void Relay::step() {
  const bool there = pass(one_, other_);
  const bool back = pass(other_, one_);
  const bool broken = (there && one_.read_failed()) || (back && other_.read_failed());
  if (broken) {
    one_.reset_on_close();
    other_.reset_on_close();
  }
  if (broken || ((there || other_.write_failed()) && (back || one_.write_failed()))) finish();
}

}  // namespace weir
