#include "cli/console/session.hpp"

#include "http/http1_writer.hpp"
#include "net/lingering_close.hpp"

namespace weir {

ConsoleSession::ConsoleSession(EventLoop& loop, const ConsoleAccess& access,
                               const ConsoleRoutes& routes, Fd socket)
    : Task(loop), access_(access), routes_(routes), connection_(*this, std::move(socket)) {
  set_deadline(std::chrono::seconds(10));
}

void ConsoleSession::step() {
  if (!action_.valid()) read_request();
  if (!action_.valid()) return;
  if (action_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
    send(action_.get());
  } else {
    wake_at_next_tick();
  }
}

void ConsoleSession::read_request() {
  connection_.fill();
  RequestHead request;
  const Parsed parsed = reader_.read_request(connection_.in().view(), request);
  if (!parsed.is_done()) {
    if (parsed.failed()) send({.status = 400, .body = std::string(parsed.cause) + "\n"});
    if (!finished() && connection_.input_ended()) finish();
    return;
  }
  const auto admitted = access_.admit(request);
  if (const auto* denial = std::get_if<ConsoleAccess::Denial>(&admitted)) {
    send({.status = denial->status, .body = std::string(denial->cause) + "\n"});
  } else if (request.method == "GET") {
    send(routes_.get(std::get<std::string>(admitted)));
  } else if (request.method == "POST") {
    clear_deadline();
    action_ = std::async(std::launch::async,
                         [&routes = routes_, target = std::get<std::string>(admitted)] {
                           return routes.post(target);
                         });
  } else {
    send({.status = 405, .body = "only GET and POST\n"});
  }
}

void ConsoleSession::send(const ConsoleReply& reply) {
  ResponseHead head;
  head.status = reply.status;
  head.phrase = standard_phrase(reply.status);
  head.fields.add("Content-Type", reply.type);
  ConsoleAccess::add_fields(head.fields);
  head.framing = Framing::sized;
  head.content_length = reply.body.size();
  Http1Writer().response_head(connection_.out(), head, "close", false);
  connection_.out().append(reply.body);
  loop().spawn<LingeringClose>(loop(), group(), std::move(connection_),
                               LingeringClose::Ending::clean);
  finish();
}

}  // namespace weir
