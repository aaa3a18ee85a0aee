#include "docker/gateway_control.hpp"

#include <nlohmann/json.hpp>

#include "docker/engine/container.hpp"
#include "docker/image.hpp"

namespace weir {

ControlReply GatewayControl::exchange(const ControlRequest& request) {
  const std::string failure = "the gateway did not answer";
  Attachment relay = *std::exchange(relay_, std::nullopt);
  relay.send(encode(request), failure);
  ControlReply reply = decode_reply(relay.expect_line(failure));
  relay_ = std::move(relay);
  return reply;
}

std::optional<ControlReply> GatewayControl::ask(const ControlRequest& request) {
  try {
    if (relay_) return exchange(request);
  } catch (const GaveUp&) {
    throw;
  } catch (const std::runtime_error&) {
    // It ended with its gateway, or is an older weir's, which takes one request.
    relay_.reset();
  }
  const Json container = engine_.find("/containers/" + container_ + "/json");
  if (container.is_null() || container.at("State").at("Running") != true) return std::nullopt;
  const std::string account = container.at("Config").at("Labels").at("weir.account");
  relay_ = execute(engine_, container_, Account::parse(account), {kBinaryInImage, "_control"});
  return exchange(request);
}

std::vector<std::string> running_gateways(const Engine& engine) {
  const Json filters = {{"label", {"weir.role=gateway"}}};
  std::vector<std::string> names;
  for (const Json& listed : engine.get("/containers/json?filters=" + url_escaped(filters.dump())))
    names.push_back(listed.at("Names").at(0).get<std::string>().substr(1));
  return names;
}

}  // namespace weir
