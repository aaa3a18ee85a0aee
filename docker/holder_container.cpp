#include "docker/holder_container.hpp"

#include <nlohmann/json.hpp>

namespace weir {
namespace {

constexpr const char* kIsolationFailure = "cannot seal the sandbox, so the agent was not started";

Json holder_config(const Installation& installation, const RunningGateway& gateway,
                   const std::string& joined) {
  Json config = installation.helper_config(Installation::Role::holder, gateway.image,
                                           {"_holder", "--subnet=" + gateway.plan.subnet().text(),
                                            "--account=" + gateway.account.text()});
  config["OpenStdin"] = true;
  config["StdinOnce"] = true;
  Json& host = config["HostConfig"];
  host["AutoRemove"] = true;
  host["LogConfig"] = {{"Type", "none"}};
  if (!gateway.plan.has_bridge()) host["CapAdd"].push_back("NET_BIND_SERVICE");
  if (joined.empty()) {
    host["NetworkMode"] = gateway.plan.has_bridge() ? installation.bridge_name() : "none";
    host["Sysctls"] = {{"net.ipv4.ip_forward", "0"}};
  } else {
    host["NetworkMode"] = "container:" + joined;
  }
  return config;
}

}  // namespace

HolderContainer::HolderContainer(const Installation& installation, const RunningGateway& gateway,
                                 const std::string& joined)
    : installation_(installation),
      gateway_(gateway),
      container_(installation.engine(), installation.new_holder_name(),
                 holder_config(installation, gateway, joined)),
      streams_(attach(installation.engine(), container_.id(), true, false)) {}

HolderContainer::~HolderContainer() {
  // Its removal must not overtake its start.
  const Finishing finishing;
  try {
    await_start();
  } catch (const std::exception&) {
    return;
  }
}

void HolderContainer::start() {
  starting_ = installation_.engine().submit(container_.path() + "/start");
}

void HolderContainer::await_start() {
  if (!starting_) return;
  const Finishing finishing;
  try {
    std::exchange(starting_, std::nullopt)->read_head();
  } catch (const EngineError& error) {
    throw std::runtime_error(std::string(kIsolationFailure) + ": " + error.what());
  }
}

void HolderContainer::isolate(Lease lease, const HostLinks& links,
                              const std::function<void(const std::string&)>& remember) {
  await_start();
  const std::string sandbox_id = lease.id;
  streams_.send(encode(ControlRequest{ControlRequest::Kind::lease, std::move(lease)}),
                kIsolationFailure);
  const ControlReply reply = expect_reply(kIsolationFailure);
  if (remember) remember(reply.outcome);
  if (!reply.error.empty())
    throw std::runtime_error(std::string(kIsolationFailure) + ": " + reply.error);
  start_relay(installation_.engine(), id(), gateway_.account, sandbox_id, links);
}

ControlReply HolderContainer::expect_reply(const std::string& failure) {
  while (true) {
    const std::string line = streams_.expect_line(failure);
    if (!line.starts_with(kNoticeStart)) return decode_reply(line);
    notices_.push_back(decode_notice(line));
  }
}

std::vector<Notice> HolderContainer::take_notices() {
  while (const auto line = streams_.take_line(kNoticeStart))
    notices_.push_back(decode_notice(*line));
  return std::exchange(notices_, {});
}

ControlReply HolderContainer::release(const std::string& cause, int exit_code) {
  const std::string failure = "the sandbox's holder gave no account";
  streams_.send(encode(ControlRequest{
                    .kind = ControlRequest::Kind::release, .cause = cause, .exit_code = exit_code}),
                failure);
  streams_.close_input();
  return expect_reply(failure);
}

}  // namespace weir
