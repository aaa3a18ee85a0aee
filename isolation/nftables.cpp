#include "isolation/nftables.hpp"

#include <net/if.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <cstring>

// clang-format off: the kernel's headers must follow the C library's.
#include <linux/netfilter.h>
#include <linux/netfilter/nf_conntrack_common.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/netlink.h>
// clang-format on

#include "base/fd.hpp"
#include "base/text.hpp"

namespace weir {
namespace {

template <class Value>
std::string in_host_order(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string in_network_order(uint32_t value, size_t width = 4) {
  std::string bytes;
  append_number(bytes, value, width);
  return bytes;
}

std::string attribute(uint16_t type, const std::string& value) {
  const nlattr header{static_cast<uint16_t>(sizeof(nlattr) + value.size()), type};
  return in_host_order(header) + value + std::string((4 - (value.size() % 4)) % 4, '\0');
}

std::string nested(uint16_t type, const std::string& attributes) {
  return attribute(type | NLA_F_NESTED, attributes);
}

std::string number_attribute(uint16_t type, uint32_t value) {
  return attribute(type, in_network_order(value));
}

std::string name_attribute(uint16_t type, const std::string& name) {
  return attribute(type, name + '\0');
}

std::string data_attribute(uint16_t type, const std::string& bytes) {
  return nested(type, attribute(NFTA_DATA_VALUE, bytes));
}

std::string message(int type, int flags, const nfgenmsg& family, const std::string& attributes) {
  const nlmsghdr header{static_cast<uint32_t>(sizeof(nlmsghdr) + sizeof family + attributes.size()),
                        static_cast<uint16_t>(type), static_cast<uint16_t>(NLM_F_REQUEST | flags),
                        0, 0};
  return in_host_order(header) + in_host_order(family) + attributes;
}

// In each of these, the table's name is the first attribute.
std::string change(int type, int flags, const std::string& attributes = {}) {
  return message((NFNL_SUBSYS_NFTABLES << 8) | type, flags, {NFPROTO_INET, NFNETLINK_V0, 0},
                 name_attribute(NFTA_TABLE_NAME, "weir") + attributes);
}

std::string batch_mark(int type) {
  return message(type, 0, {AF_UNSPEC, NFNETLINK_V0, htons(NFNL_SUBSYS_NFTABLES)}, {});
}

}  // namespace

NftRule& NftRule::add(const char* name, const std::string& settings) {
  expressions_ += nested(NFTA_LIST_ELEM,
                         name_attribute(NFTA_EXPR_NAME, name) + nested(NFTA_EXPR_DATA, settings));
  return *this;
}

NftRule& NftRule::load_meta(uint32_t key) {
  return add("meta",
             number_attribute(NFTA_META_KEY, key) + number_attribute(NFTA_META_DREG, NFT_REG_1));
}

NftRule& NftRule::load_bytes(uint32_t header, uint32_t offset, uint32_t length) {
  return add("payload", number_attribute(NFTA_PAYLOAD_DREG, NFT_REG_1) +
                            number_attribute(NFTA_PAYLOAD_BASE, header) +
                            number_attribute(NFTA_PAYLOAD_OFFSET, offset) +
                            number_attribute(NFTA_PAYLOAD_LEN, length));
}

NftRule& NftRule::load_value(uint32_t into, const std::string& data) {
  return add("immediate",
             number_attribute(NFTA_IMMEDIATE_DREG, into) + nested(NFTA_IMMEDIATE_DATA, data));
}

NftRule& NftRule::mask(const std::string& bits) {
  return add("bitwise", number_attribute(NFTA_BITWISE_SREG, NFT_REG_1) +
                            number_attribute(NFTA_BITWISE_DREG, NFT_REG_1) +
                            number_attribute(NFTA_BITWISE_LEN, 4) +
                            data_attribute(NFTA_BITWISE_MASK, bits) +
                            data_attribute(NFTA_BITWISE_XOR, in_network_order(0)));
}

NftRule& NftRule::compare(uint32_t operation, const std::string& value) {
  return add("cmp", number_attribute(NFTA_CMP_SREG, NFT_REG_1) +
                        number_attribute(NFTA_CMP_OP, operation) +
                        data_attribute(NFTA_CMP_DATA, value));
}

NftRule& NftRule::state_is_among(uint32_t states) {
  add("ct",
      number_attribute(NFTA_CT_KEY, NFT_CT_STATE) + number_attribute(NFTA_CT_DREG, NFT_REG_1));
  return mask(in_host_order(states)).compare(NFT_CMP_NEQ, in_network_order(0));
}

NftRule& NftRule::from_interface(const std::string& name) {
  return load_meta(NFT_META_IIFNAME)
      .compare(NFT_CMP_EQ, name + std::string(IFNAMSIZ - name.size(), '\0'));
}

NftRule& NftRule::to_interface(const std::string& name) {
  return load_meta(NFT_META_OIFNAME)
      .compare(NFT_CMP_EQ, name + std::string(IFNAMSIZ - name.size(), '\0'));
}

NftRule& NftRule::from_user(uint32_t id) {
  // Unlike a packet's fields, it is in the machine's own byte order.
  return load_meta(NFT_META_SKUID)
      .compare(NFT_CMP_EQ, std::string(reinterpret_cast<const char*>(&id), sizeof id));
}

NftRule& NftRule::ipv4() {
  return load_meta(NFT_META_NFPROTO).compare(NFT_CMP_EQ, in_network_order(NFPROTO_IPV4, 1));
}

NftRule& NftRule::ipv6() {
  return load_meta(NFT_META_NFPROTO).compare(NFT_CMP_EQ, in_network_order(NFPROTO_IPV6, 1));
}

NftRule& NftRule::source(const IpAddress& address) {
  constexpr uint32_t kOffset = 12;
  return ipv4()
      .load_bytes(NFT_PAYLOAD_NETWORK_HEADER, kOffset, 4)
      .compare(NFT_CMP_EQ, in_network_order(address.v4()));
}

NftRule& NftRule::destination(const Network& range) {
  constexpr uint32_t kOffset = 16;
  return ipv4()
      .load_bytes(NFT_PAYLOAD_NETWORK_HEADER, kOffset, 4)
      .mask(in_network_order(Network::v4(UINT32_MAX, range.prefix()).base().v4()))
      .compare(NFT_CMP_EQ, in_network_order(range.base().v4()));
}

NftRule& NftRule::protocol(uint8_t number) {
  return load_meta(NFT_META_L4PROTO).compare(NFT_CMP_EQ, in_network_order(number, 1));
}

NftRule& NftRule::port(uint8_t protocol_number, uint16_t number) {
  return protocol(protocol_number)
      .load_bytes(NFT_PAYLOAD_TRANSPORT_HEADER, 2, 2)
      .compare(NFT_CMP_EQ, in_network_order(number, 2));
}

NftRule& NftRule::icmpv6_type(uint8_t type) {
  return ipv6()
      .protocol(IPPROTO_ICMPV6)
      .load_bytes(NFT_PAYLOAD_TRANSPORT_HEADER, 0, 1)
      .compare(NFT_CMP_EQ, in_network_order(type, 1));
}

NftRule& NftRule::established() {
  return state_is_among(NF_CT_STATE_BIT(IP_CT_ESTABLISHED) | NF_CT_STATE_BIT(IP_CT_RELATED));
}

NftRule& NftRule::new_connection() { return state_is_among(NF_CT_STATE_BIT(IP_CT_NEW)); }

NftRule& NftRule::accept() {
  return load_value(NFT_REG_VERDICT,
                    nested(NFTA_DATA_VERDICT, number_attribute(NFTA_VERDICT_CODE, NF_ACCEPT)));
}

NftRule& NftRule::reject() {
  return add("reject", number_attribute(NFTA_REJECT_TYPE, NFT_REJECT_ICMPX_UNREACH) +
                           attribute(NFTA_REJECT_ICMP_CODE,
                                     in_network_order(NFT_REJECT_ICMPX_PORT_UNREACH, 1)));
}

NftRule& NftRule::reset() {
  return add("reject", number_attribute(NFTA_REJECT_TYPE, NFT_REJECT_TCP_RST));
}

NftRule& NftRule::redirect(uint16_t port) {
  return load_value(NFT_REG_1, attribute(NFTA_DATA_VALUE, in_network_order(port, 2)))
      .add("redir", number_attribute(NFTA_REDIR_REG_PROTO_MIN, NFT_REG_1));
}

NftTable& NftTable::chain(const char* name, Kind kind, uint32_t hook,
                          std::initializer_list<NftRule> rules) {
  constexpr int32_t kBeforeFilters = -100;
  const bool translates = kind == Kind::translation;
  const auto priority = static_cast<uint32_t>(translates ? kBeforeFilters : 0);
  last_chain_ = name;
  messages_ += change(
      NFT_MSG_NEWCHAIN, NLM_F_CREATE,
      name_attribute(NFTA_CHAIN_NAME, name) +
          name_attribute(NFTA_CHAIN_TYPE, translates ? "nat" : "filter") +
          number_attribute(NFTA_CHAIN_POLICY, kind == Kind::closed_filter ? NF_DROP : NF_ACCEPT) +
          nested(NFTA_CHAIN_HOOK, number_attribute(NFTA_HOOK_HOOKNUM, hook) +
                                      number_attribute(NFTA_HOOK_PRIORITY, priority)));
  return this->rules(rules);
}

NftTable& NftTable::rules(std::initializer_list<NftRule> rules) {
  for (const NftRule& rule : rules) {
    messages_ += change(NFT_MSG_NEWRULE, NLM_F_CREATE | NLM_F_APPEND,
                        name_attribute(NFTA_RULE_CHAIN, last_chain_) +
                            nested(NFTA_RULE_EXPRESSIONS, rule.expressions()));
  }
  return *this;
}

void NftTable::install() const {
  const std::string doing = "install the nftables filter";
  // Making it first lets its removal succeed. Only the last change asks to be confirmed.
  const std::string make = change(NFT_MSG_NEWTABLE, NLM_F_CREATE);
  std::string batch = batch_mark(NFNL_MSG_BATCH_BEGIN) + make;
  if (messages_.empty()) {
    batch += change(NFT_MSG_DELTABLE, NLM_F_ACK);
  } else {
    batch += change(NFT_MSG_DELTABLE, 0) + make + messages_ + change(NFT_MSG_NEWTABLE, NLM_F_ACK);
  }
  batch += batch_mark(NFNL_MSG_BATCH_END);
  const Fd kernel(check(::socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_NETFILTER), doing));
  check(::send(kernel.get(), batch.data(), batch.size(), 0), doing);

  // The kernel has answered by the time that send returns.
  struct {
    nlmsghdr header;
    nlmsgerr outcome;
  } answer{};
  bool is_confirmed = false;
  while (::recv(kernel.get(), &answer, sizeof answer, MSG_DONTWAIT) == sizeof answer) {
    if (answer.header.nlmsg_type != NLMSG_ERROR) continue;
    errno = -answer.outcome.error;
    check(answer.outcome.error, doing);
    is_confirmed = true;
  }
  if (!is_confirmed || errno != EAGAIN) check(-1, doing);
}

}  // namespace weir
