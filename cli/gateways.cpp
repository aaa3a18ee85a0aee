#include "cli/gateways.hpp"

#include <algorithm>
#include <iostream>

#include "base/diagnostics.hpp"
#include "base/identity.hpp"
#include "docker/gateway_container.hpp"

namespace weir {

Gateways::Gateways(const std::filesystem::path& state) : state_(state) {
  try {
    installation_.emplace(engine_.emplace(), state);
    on_the_engine_.emplace(*engine_, installation_->gateway_name());
  } catch (const std::runtime_error&) {
    if (!std::filesystem::exists(state / "wrap")) throw;
  }
}

std::vector<AskGateway> Gateways::all() {
  std::vector<AskGateway> found = running_host_gateways(state_);
  if (on_the_engine_)
    found.emplace_back(
        [this](const ControlRequest& request) { return on_the_engine_->ask(request); });
  return found;
}

void Gateways::deliver_advisories() const {
  if (installation_) update_advisories(*installation_);
}

std::optional<ControlReply> Gateways::list() {
  std::optional<ControlReply> joined;
  for (const AskGateway& ask : all()) {
    const auto reply = ask({});
    if (!reply) continue;
    if (!joined) joined.emplace();
    std::ranges::copy(reply->sandboxes, std::back_inserter(joined->sandboxes));
    std::ranges::copy(reply->without_lease, std::back_inserter(joined->without_lease));
  }
  return joined;
}

std::optional<ControlReply> Gateways::ask(const ControlRequest& request) {
  const std::vector<AskGateway> running = all();
  const AskGateway* chosen = nullptr;
  const auto is_meant = [&](const SandboxStatus& sandbox) {
    return means_sandbox(request.sandbox, sandbox.name, sandbox.id);
  };
  for (size_t i = 0; running.size() > 1 && i < running.size(); ++i) {
    const auto reply = running[i]({});
    if (!reply || std::ranges::none_of(reply->sandboxes, is_meant)) continue;
    if (chosen != nullptr)
      throw InputError("name a sandbox with --sandbox, by its ID if need be; weir ps lists them");
    chosen = &running[i];
  }
  if (running.empty()) return std::nullopt;
  return (chosen != nullptr ? *chosen : running.front())(request);
}

ControlReply Gateways::order(ControlRequest request) {
  request.user = calling_user();
  const auto reply = ask(request);
  if (!reply) throw InputError("the gateway is not running, so there is no sandbox");
  if (!reply->error.empty()) throw InputError(reply->error);
  return *reply;
}

void print_outcome(const ControlReply& reply) {
  std::cout << printable(reply.outcome) << '\n' << std::flush;
  if (!reply.caveat.empty()) warn(reply.caveat);
}

}  // namespace weir
