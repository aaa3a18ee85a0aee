#include "isolation/firewall.hpp"

#include <netinet/icmp6.h>
#include <netinet/in.h>

// clang-format off: the kernel's headers must follow the C library's.
#include <linux/netfilter.h>
// clang-format on

namespace weir {
namespace {

using Kind = NftTable::Kind;

// Nothing comes in unasked, and nothing is forwarded. More rules for input may follow.
NftTable closed_to_callers() {
  return NftTable()
      .chain("forward", Kind::closed_filter, NF_INET_FORWARD, {})
      .chain("input", Kind::closed_filter, NF_INET_LOCAL_IN,
             {NftRule().from_interface("lo").accept(), NftRule().established().accept()});
}

// Rejecting, not dropping, makes clients fail or fall back at once.
NftTable& refuse(NftTable& table, const NftRule& chosen) {
  return table.rules(
      {NftRule(chosen).ipv4().protocol(IPPROTO_TCP).reset(), NftRule(chosen).reject()});
}

}  // namespace

NftTable sandbox_filter(const BridgePlan& plan, const InterfaceAddress& own,
                        uint16_t capture_port) {
  const Network loopback = Network::parse("127.0.0.0/8");
  const auto to_gateway = [&](uint8_t protocol, uint16_t port) {
    return NftRule().source(own.address).destination(plan.gateway()).port(protocol, port).accept();
  };
  NftTable table = closed_to_callers();
  table.chain(
      "capture", Kind::translation, NF_INET_LOCAL_OUT,
      {NftRule().destination(loopback).accept(), NftRule().destination(own.address).accept(),
       to_gateway(IPPROTO_TCP, kProxyPort), to_gateway(IPPROTO_TCP, kDnsPort),
       NftRule().ipv4().protocol(IPPROTO_TCP).redirect(capture_port)});
  table.chain("output", Kind::closed_filter, NF_INET_LOCAL_OUT, {});
  // Docker's embedded resolver, which asks the host's on a container's behalf.
  refuse(table, NftRule().destination(Network::parse("127.0.0.11")));
  table.rules({NftRule().to_interface("lo").destination(loopback).accept(),
               NftRule().to_interface("lo").destination(own.address).accept(),
               NftRule().to_interface("lo").ipv6().accept(), to_gateway(IPPROTO_TCP, kProxyPort),
               to_gateway(IPPROTO_TCP, kDnsPort), to_gateway(IPPROTO_UDP, kDnsPort)});
  return refuse(table, NftRule());
}

NftTable gateway_filter(const BridgePlan& plan, const InterfaceAddress& own) {
  const auto on_bridge = [&] { return NftRule().from_interface(own.interface); };
  const auto served = [&](uint8_t protocol, uint16_t port) {
    return on_bridge().destination(plan.gateway()).port(protocol, port).accept();
  };
  return closed_to_callers()
      .rules({served(IPPROTO_TCP, kProxyPort), served(IPPROTO_TCP, kDnsPort),
              served(IPPROTO_UDP, kDnsPort), served(IPPROTO_TCP, kCapturePort),
              on_bridge().reject(),
              // For an uplink with IPv6.
              NftRule().icmpv6_type(ND_NEIGHBOR_SOLICIT).accept(),
              NftRule().icmpv6_type(ND_NEIGHBOR_ADVERT).accept(),
              NftRule().icmpv6_type(ND_ROUTER_ADVERT).accept()})
      .chain("output", Kind::open_filter, NF_INET_LOCAL_OUT,
             {NftRule().to_interface(own.interface).new_connection().reject()})
      // A sandbox that 0.1.0 started has no listeners of its own, and sends all its TCP here.
      .chain("capture", Kind::translation, NF_INET_PRE_ROUTING,
             {served(IPPROTO_TCP, kProxyPort), served(IPPROTO_TCP, kDnsPort),
              on_bridge().ipv4().protocol(IPPROTO_TCP).redirect(kCapturePort)});
}

NftTable pod_filter(const Endpoint& proxy) {
  NftTable table = closed_to_callers();
  table.chain("output", Kind::closed_filter, NF_INET_LOCAL_OUT,
              {NftRule().to_interface("lo").accept(),
               NftRule().destination(proxy.address).port(IPPROTO_TCP, proxy.port).accept()});
  return refuse(table, NftRule());
}

NftTable sidecar_filter(const Endpoint& gateway, const IpAddress& own, uint32_t sidecar_user) {
  const Network loopback = Network::parse("127.0.0.0/8");
  const auto to_gateway = [&] {
    return NftRule().destination(gateway.address).port(IPPROTO_TCP, gateway.port);
  };
  NftTable table = closed_to_callers();
  table.chain("capture", Kind::translation, NF_INET_LOCAL_OUT,
              {to_gateway().from_user(sidecar_user).accept(),
               NftRule().destination(loopback).accept(), NftRule().destination(own).accept(),
               NftRule().ipv4().port(IPPROTO_UDP, kDnsPort).redirect(kSidecarDnsPort),
               NftRule().ipv4().port(IPPROTO_TCP, kDnsPort).redirect(kSidecarDnsPort),
               NftRule().ipv4().protocol(IPPROTO_TCP).redirect(kSidecarCapturePort)});
  // What was redirected still has its first interface here. A closed socket has no user.
  table.chain("output", Kind::closed_filter, NF_INET_LOCAL_OUT,
              {NftRule().to_interface("lo").accept(), NftRule().destination(loopback).accept(),
               to_gateway().from_user(sidecar_user).accept(), to_gateway().established().accept()});
  return refuse(table, NftRule());
}

}  // namespace weir
