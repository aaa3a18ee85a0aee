#pragma once

#include <sys/types.h>

#include <array>
#include <optional>
#include <span>
#include <string>

#include "base/address.hpp"

namespace weir {

inline constexpr uint16_t kProxyPort = 3128;
inline constexpr uint16_t kCapturePort = 3129;
inline constexpr uint16_t kDnsPort = 53;

// Mount points inside the gateway's container. Holders have the first one too.
inline constexpr const char* kControlFolder = "/control";
inline constexpr const char* kControlSocket = "/control/socket";
inline constexpr const char* kAdminSocket = "/control/admin";
inline constexpr const char* kRestoredResolverFile = "/resolv.conf";
inline constexpr const char* kKeysFolder = "/keys";
inline constexpr const char* kCeilingFile = "ceiling.json";
inline constexpr const char* kDeliveredSigningKey = "seal.key";
inline constexpr const char* kParentProxyFile = "parent-proxy";
inline constexpr const char* kUpstreamRootsFile = "roots.pem";
inline constexpr const char* kLogFolder = "/log";
inline constexpr const char* kSecondLogFolder = "/second-log";
inline constexpr const char* kMachineCeilingFile = "machine-ceiling";
inline constexpr const char* kLogName = "requests.jsonl";

// Who is where on the bridge. The lower half of the subnet is pinned; Docker hands out the upper.
class BridgePlan {
 public:
  // Throws InputError unless the subnet is IPv4, from /16 to /24.
  explicit BridgePlan(const Network& subnet);

  // Where there is no bridge, each sandbox has the gateway's address on its own loopback, and the
  // addresses in the log are only names.
  static BridgePlan without_bridge() { return BridgePlan(Network::parse("169.254.212.0/22")); }
  bool has_bridge() const { return subnet_ != without_bridge().subnet_; }

  const Network& subnet() const { return subnet_; }
  // Docker insists on a router's address, which it then gives to nobody.
  IpAddress unused_router() const { return subnet_.v4_at(1); }
  IpAddress gateway() const { return subnet_.v4_at(2); }
  std::string resolver_settings() const { return "nameserver " + gateway().text() + "\n"; }
  std::array<uint8_t, 6> gateway_mac() const;
  Network sandbox_range() const {
    return {subnet_.v4_at(subnet_.v4_size() / 2), subnet_.bits() + 1};
  }

 private:
  Network subnet_;
};

// A /22 that overlaps nothing in `taken`.
std::optional<Network> free_subnet(std::span<const Network> taken);

// The user and group that the gateway and the holders run as, once they have set up the network.
struct Account {
  uid_t user = 0;
  gid_t group = 0;

  // USER:GROUP, in numbers.
  static Account parse(std::string_view text);
  std::string text() const { return std::to_string(user) + ":" + std::to_string(group); }
};

}  // namespace weir
