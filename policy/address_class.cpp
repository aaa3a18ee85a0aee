#include "policy/address_class.hpp"

#include <algorithm>
#include <initializer_list>

namespace weir {
namespace {

class Ranges {
 public:
  Ranges(std::initializer_list<const char*> texts) {
    for (const char* text : texts) networks_.push_back(Network::parse(text));
  }
  bool contain(const IpAddress& address) const {
    return std::ranges::any_of(networks_, [&](const Network& n) { return n.contains(address); });
  }

 private:
  std::vector<Network> networks_;
};

bool in_special_purpose_registry(const IpAddress& address) {
  static const Ranges kRanges{
      "0.0.0.0/8",     "10.0.0.0/8",      "100.64.0.0/10",  "127.0.0.0/8",    "169.254.0.0/16",
      "172.16.0.0/12", "192.0.0.0/24",    "192.0.2.0/24",   "192.88.99.0/24", "192.168.0.0/16",
      "198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24", "224.0.0.0/3",    "2001::/23",
      "2001:db8::/32", "3fff::/20"};
  return kRanges.contain(address);
}

}  // namespace

std::optional<IpAddress> embedded_v4(const IpAddress& address) {
  if (address.is_v4()) return std::nullopt;
  static const Ranges kInLastWord{"64:ff9b::/96", "64:ff9b:1::/48", "::ffff:0:0:0/96", "::/96"};
  static const Ranges kUnspecifiedAndLoopback{"::/127"};
  static const Ranges kSixToFour{"2002::/16"};
  static const Ranges kTeredo{"2001::/32"};
  if (kUnspecifiedAndLoopback.contain(address)) return std::nullopt;
  if (kSixToFour.contain(address)) return IpAddress::from_v4(address.word_at(2));
  if (kTeredo.contain(address)) return IpAddress::from_v4(~address.word_at(12));
  const bool isatap = (address.word_at(8) & 0xfcffffff) == 0x5efe;
  if (isatap || kInLastWord.contain(address)) return IpAddress::from_v4(address.word_at(12));
  return std::nullopt;
}

bool is_public(const IpAddress& address) {
  static const Ranges kRouted{"0.0.0.0/0", "2000::/3", "64:ff9b::/96"};
  if (!kRouted.contain(address) || in_special_purpose_registry(address)) return false;
  const auto inner = embedded_v4(address);
  return !inner || !in_special_purpose_registry(*inner);
}

bool is_always_closed(const IpAddress& address) {
  static const Ranges kMetadata{
      "169.254.169.254",  // AWS, Azure, Google, Oracle, OpenStack and most others
      "169.254.170.2",    // AWS ECS task credentials
      "169.254.170.23",   // AWS EKS pod identity
      "169.254.0.23",     // Tencent
      "169.254.42.42",    // Scaleway
      "100.100.100.200",  // Alibaba
      "168.63.129.16",    // Azure's WireServer
      "192.0.0.192",      // Oracle Classic
      "fd00:ec2::/32",    // AWS
      "fd20:ce::254",     // Google
      "fe80::a9fe:a9fe",  // OpenStack
  };
  const auto inner = embedded_v4(address);
  return inner.value_or(address).is_unspecified() || kMetadata.contain(address) ||
         (inner && kMetadata.contain(*inner));
}

bool ClosedAddresses::contains(const Endpoint& endpoint) const {
  const IpAddress inner = embedded_v4(endpoint.address).value_or(endpoint.address);
  return std::ranges::any_of(entries, [&](const Entry& entry) {
    return (entry.port == 0 || entry.port == endpoint.port) &&
           (entry.network.contains(endpoint.address) || entry.network.contains(inner));
  });
}

}  // namespace weir
