#pragma once

#include "isolation/bridge_plan.hpp"
#include "isolation/nftables.hpp"
#include "net/sockets.hpp"

namespace weir {

// For a sandbox. `own` is its address on the bridge, or with no bridge the gateway's, on loopback.
// All TCP but that for the proxy and the resolver goes to `capture_port`, on loopback.
NftTable sandbox_filter(const BridgePlan& plan, const InterfaceAddress& own, uint16_t capture_port);

NftTable gateway_filter(const BridgePlan& plan, const InterfaceAddress& own);

// For a pod that has no gateway on its link, and uses an explicit proxy.
NftTable pod_filter(const Endpoint& proxy);

// On loopback, in a pod that has a sidecar.
inline constexpr uint16_t kSidecarCapturePort = 15129;
inline constexpr uint16_t kSidecarDnsPort = 15053;

// Only the sidecar's user reaches the gateway. All other TCP, and DNS, goes to the sidecar.
NftTable sidecar_filter(const Endpoint& gateway, const IpAddress& own, uint32_t sidecar_user);

}  // namespace weir
