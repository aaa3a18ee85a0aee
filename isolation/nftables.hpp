#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>

#include "base/address.hpp"

namespace weir {

// The little of nftables that weir needs, written as the kernel's own netlink messages. The
// libraries for it are under the GPL, which weir's portable build could not carry.

// Conditions, all of which must hold, and then a verdict.
class NftRule {
 public:
  NftRule& from_interface(const std::string& name);
  NftRule& to_interface(const std::string& name);
  NftRule& from_user(uint32_t id);  // who made the socket
  NftRule& ipv4();
  NftRule& ipv6();
  NftRule& source(const IpAddress& address);   // IPv4
  NftRule& destination(const Network& range);  // IPv4
  NftRule& destination(const IpAddress& address) { return destination(Network(address, 128)); }
  NftRule& protocol(uint8_t number);
  NftRule& port(uint8_t protocol, uint16_t number);
  NftRule& icmpv6_type(uint8_t type);
  NftRule& established();  // or related
  NftRule& new_connection();

  NftRule& accept();
  NftRule& reject();
  NftRule& reset();  // only after protocol(IPPROTO_TCP)
  NftRule& redirect(uint16_t port);

  const std::string& expressions() const { return expressions_; }

 private:
  NftRule& add(const char* name, const std::string& settings);
  NftRule& load_meta(uint32_t key);
  NftRule& load_bytes(uint32_t header, uint32_t offset, uint32_t length);
  NftRule& load_value(uint32_t into, const std::string& data);
  NftRule& mask(const std::string& bits);
  NftRule& compare(uint32_t operation, const std::string& value);
  NftRule& state_is_among(uint32_t states);

  std::string expressions_;
};

// `table inet weir`, in this thread's network namespace.
class NftTable {
 public:
  enum class Kind : uint8_t { closed_filter, open_filter, translation };

  // `hook` is one of the kernel's NF_INET_*. A closed filter drops what no rule accepts.
  NftTable& chain(const char* name, Kind kind, uint32_t hook, std::initializer_list<NftRule> rules);
  // More for the last chain.
  NftTable& rules(std::initializer_list<NftRule> rules);

  // In place of an earlier one, all or nothing. One with no chain only removes that. Throws.
  void install() const;

 private:
  std::string messages_;
  std::string last_chain_;
};

}  // namespace weir
