#pragma once

#include <memory>
#include <optional>
#include <string>

#include "clients/request_context.hpp"
#include "dns/message.hpp"
#include "dns/resolver.hpp"

namespace weir {

struct DnsContext : RequestEnvironment {
  EventLoop& loop;
  Resolver& resolver;
};

// One query, from its verdict to its reply and its record.
class DnsExchange {
 public:
  enum class Transport : uint8_t { udp, tcp };

  // Wakes `owner` when the answer had to be asked for and has come.
  DnsExchange(const DnsContext& dns, Task& owner, Client client, std::string_view message,
              Transport transport);

  // Nothing while the answer is awaited; empty for a message that gets no reply.
  const std::optional<std::string>& reply();
  // Answers at once, where too many are waiting.
  void give_up();

 private:
  void judge(Task& owner);
  void answer_synthetically(const Host& name);
  void await_its_request(const Host& name, Refusal refusal);
  void withhold();
  void look_up(const Host& name, Task& owner);
  void refuse_excess(Refusal refusal);
  void refuse(const Refusal& refusal, ResponseCode code);
  void answer(const Reply& reply);

  const DnsContext& dns_;
  Transport transport_;
  Query query_;
  RequestContext context_;
  OpenRecord& record_;
  Permit place_;  // among those that wait
  std::shared_ptr<Lookup> lookup_;
  std::optional<std::string> reply_;
};

}  // namespace weir
