#include "gateway/control_session.hpp"

#include <utility>

#include "net/descriptor_passing.hpp"

namespace weir {
namespace {

// After this, a change is reported as made although a thread has not confirmed it.
constexpr auto kConfirmationLimit = std::chrono::seconds(2);
constexpr auto kLeaseRetryInterval = std::chrono::seconds(2);

}  // namespace

ControlSession::ControlSession(EventLoop& loop, Leases& leases, Oversight& oversight, Fd socket)
    : Task(loop), leases_(leases), oversight_(oversight), connection_(*this, std::move(socket)) {}

void ControlSession::step() {
  receive();
  take_requests();
  connection_.flush();
  if (has_ended_ && !reply_ && connection_.in().empty()) {
    release({"its holder was killed, or lost the gateway"}, {});
    finish();
  }
}

void ControlSession::receive() {
  Buffer& in = connection_.in();
  if (has_ended_ || !in.empty() || !connection_.readiness().readable()) return;
  const ssize_t count =
      receive_with_descriptors(connection_.fd(), in.prepare(Buffer::kReadSize), received_);
  const bool must_wait = count < 0 && errno == EAGAIN;
  in.commit(static_cast<size_t>(std::max<ssize_t>(count, 0)));
  has_ended_ = count <= 0 && !must_wait;
  if (must_wait) connection_.readiness().await_read();
  if (count > 0) wake();
}

void ControlSession::take_listeners(const Lease& lease) {
  std::vector<Fd> sockets = std::exchange(received_, {});
  if (sockets.size() != lease.listeners.size())
    throw std::runtime_error("the gateway has no descriptors left for the sandbox's listeners");
  listeners_.clear();
  for (size_t i = 0; i < sockets.size(); ++i)
    listeners_.push_back({lease.listeners[i], std::move(sockets[i])});
}

void ControlSession::take_requests() {
  Buffer& in = connection_.in();
  while (!reply_ && !in.empty()) {
    const size_t end = in.view().find('\n');
    line_ += in.view().substr(0, end);
    in.consume(end == std::string_view::npos ? in.size() : end + 1);
    if (end != std::string_view::npos) handle(std::exchange(line_, {}));
  }
}

Completion ControlSession::new_completion() {
  awaited_ = std::make_shared<ControlSession*>(this);
  return when_complete([&loop = loop(), awaited = std::weak_ptr(awaited_)] {
    loop.post([awaited] {
      if (const auto session = awaited.lock()) (*session)->send_reply();
    });
  });
}

void ControlSession::handle(std::string_view line) {
  const Completion completion = new_completion();
  set_deadline(kConfirmationLimit);
  try {
    reply_ = carry_out(decode_request(line), completion);
  } catch (const std::runtime_error& error) {
    reply_ = {.error = error.what()};
  }
}

ControlReply ControlSession::carry_out(const ControlRequest& request,
                                       const Completion& completion) {
  switch (request.kind) {
    case ControlRequest::Kind::lease:
      // Its agent must not start before every worker knows whose address this is.
      clear_deadline();
      release({"its holder took another lease"}, completion);
      take_listeners(request.lease);
      refused_ = request.lease;
      if (refused_->address.is_unspecified()) refused_->address = leases_.free_address();
      ask_for_lease(completion);
      return {};
    case ControlRequest::Kind::release: {
      if (sandbox_ && !request.complaint.empty())
        leases_.note_lost_isolation(*sandbox_, request.complaint);
      ControlReply reply{.refusals = refused_ ? leases_.summary_without_lease(*refused_)
                                              : RefusalSummary()};
      released_ = sandbox_;
      SandboxEnd how{request.complaint.empty() ? request.cause : request.complaint};
      if (how.cause.empty()) how.cause = "its holder gave the lease back";
      if (request.exit_code >= 0) how.exit_code = request.exit_code;
      release(std::move(how), completion);
      return reply;
    }
    case ControlRequest::Kind::list: return leases_.list();
    case ControlRequest::Kind::describe: return leases_.describe(request);
    case ControlRequest::Kind::reload: return leases_.reload(request, completion);
    case ControlRequest::Kind::allow: return leases_.allow(request, completion);
    case ControlRequest::Kind::revoke: return leases_.revoke(request, completion);
    case ControlRequest::Kind::secret: return leases_.set_secret(request, completion);
    case ControlRequest::Kind::rules: return oversight_.rules(request);
    case ControlRequest::Kind::approve: return oversight_.approve(request, completion);
    case ControlRequest::Kind::reject: return oversight_.reject(request, completion);
    case ControlRequest::Kind::quarantine: return oversight_.quarantine(request, completion);
    case ControlRequest::Kind::lift_quarantine:
      return oversight_.lift_quarantine(request, completion);
    case ControlRequest::Kind::redeem:
      // The request has a time limit of its own.
      clear_deadline();
      leases_.redeem(request, [&loop = loop(), awaited = std::weak_ptr(awaited_), completion](
                                  unsigned status, std::string body) {
        // Before the completion is dropped, and so before the reply is sent.
        loop.post([awaited, status, body = std::move(body)] {
          if (const auto session = awaited.lock())
            (*session)->reply_ = {.status = status, .tokens = body};
        });
      });
      return {};
  }
  throw std::runtime_error("the gateway does not know this request");
}

void ControlSession::ask_for_lease(const Completion& completion) {
  sandbox_ = leases_.grant(
      *refused_, listeners_, [this](const Notice& notice) { send_notice(notice); }, completion);
  refused_.reset();
}

void ControlSession::send_notice(const Notice& notice) {
  // A holder that does not read misses only what `weir pending` still shows.
  if (notice.kind == Notice::Kind::asked && connection_.congested()) return;
  connection_.out().append(encode(notice));
  wake();
}

void ControlSession::release(SandboxEnd how, const Completion& completion) {
  if (refused_) leases_.forget_refusal(*std::exchange(refused_, std::nullopt));
  if (!sandbox_) return;
  // An alert of its last moment.
  oversight_.take_news(*sandbox_);
  leases_.end(*std::exchange(sandbox_, nullptr), std::move(how), completion);
}

void ControlSession::send_reply() {
  awaited_.reset();
  if (const auto released = std::exchange(released_, nullptr)) {
    reply_->refusals = released->refusals.summary();
    if (const auto login = released->login.load()) reply_->tokens = login->text();
  }
  connection_.out().append(encode(*std::exchange(reply_, std::nullopt)));
  clear_deadline();
  if (refused_) set_deadline(kLeaseRetryInterval);
  wake();
}

void ControlSession::on_deadline() {
  if (reply_) {
    reply_->caveat += reply_->caveat.empty() ? "" : "; ";
    reply_->caveat +=
        "it holds for new requests, but a thread of the gateway has not confirmed it; what that "
        "thread has open is judged again once it runs";
    send_reply();
    return;
  }
  try {
    if (refused_ && leases_.is_refused(*refused_)) ask_for_lease({});
  } catch (const std::runtime_error&) {
    set_deadline(kLeaseRetryInterval);
  }
}

}  // namespace weir
