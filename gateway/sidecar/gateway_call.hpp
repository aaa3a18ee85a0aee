#pragma once

#include <filesystem>

#include "certs/tls_settings.hpp"
#include "clients/synthetic_addresses.hpp"
#include "http/http1_head.hpp"
#include "net/connection.hpp"

namespace weir {

// What a sidecar's tasks share.
struct SidecarContext {
  EventLoop& loop;
  Endpoint gateway;
  Host gateway_name;
  TlsClient tls;
  std::filesystem::path token_file;
  SyntheticAddresses addresses;
  Clock::time_point next_complaint{};

  // At most one a second, since the agent can bring them about at will.
  void complain(const std::string& cause);
};

// A connection to the gateway under the pod's token, until the gateway has taken it.
class GatewayCall {
 public:
  enum class State : uint8_t { calling, taken, failed };

  // Throws std::runtime_error if it fails at once.
  GatewayCall(Task& owner, SidecarContext& context, const Destination& destination,
              std::string_view carries);

  State advance();
  // What is put in out() follows the request, and need not wait for the answer.
  Connection& connection() { return connection_; }

 private:
  SidecarContext& context_;
  Connection connection_;
  HeadReader reader_;
  State state_ = State::calling;
};

}  // namespace weir
