#include "base/address.hpp"

#include <arpa/inet.h>
#include <endian.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>

#include "base/text.hpp"

namespace weir {
namespace {
constexpr std::array<uint8_t, 12> kMappedPrefix = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
}

IpAddress IpAddress::from_v4(uint32_t value) {
  Bytes bytes{};
  std::ranges::copy(kMappedPrefix, bytes.begin());
  for (size_t i = 0; i < 4; ++i) bytes[12 + i] = static_cast<uint8_t>(value >> (24 - (8 * i)));
  return IpAddress(bytes);
}

std::optional<IpAddress> IpAddress::from_wire(std::string_view bytes) {
  if (bytes.size() != 4 && bytes.size() != 16) return std::nullopt;
  IpAddress address = from_v4(0);
  std::memcpy(address.bytes_.data() + 16 - bytes.size(), bytes.data(), bytes.size());
  return address;
}

std::optional<IpAddress> IpAddress::parse(std::string_view text) {
  const bool v6 = text.find(':') != std::string_view::npos;
  if (text.empty() || text.size() >= INET6_ADDRSTRLEN || (!v6 && !is_digit(text.back())) ||
      text.find('\0') != std::string_view::npos) {
    return std::nullopt;
  }
  std::array<char, INET6_ADDRSTRLEN> terminated{};
  std::ranges::copy(text, terminated.begin());
  std::array<char, 16> bytes{};
  if (inet_pton(v6 ? AF_INET6 : AF_INET, terminated.data(), bytes.data()) != 1) return std::nullopt;
  return from_wire({bytes.data(), v6 ? 16U : 4U});
}

bool IpAddress::is_v4() const {
  return std::memcmp(kMappedPrefix.data(), bytes_.data(), kMappedPrefix.size()) == 0;
}

uint32_t IpAddress::word_at(size_t offset) const {
  uint32_t value = 0;
  for (size_t i = 0; i < 4; ++i) value = (value << 8) | bytes_[offset + i];
  return value;
}

std::string_view IpAddress::wire() const {
  const std::string_view all(reinterpret_cast<const char*>(bytes_.data()), bytes_.size());
  return is_v4() ? all.substr(12) : all;
}

std::string IpAddress::text() const {
  if (is_v4()) {
    // inet_ntop goes through sprintf, and this runs twice for every record.
    std::array<char, INET_ADDRSTRLEN> quad{};
    char* end = quad.data();
    for (size_t i = 12; i < 16; ++i) {
      end = std::to_chars(end, end + 3, bytes_[i]).ptr;
      *end++ = '.';
    }
    return {quad.data(), end - 1};
  }
  std::array<char, INET6_ADDRSTRLEN> out{};
  inet_ntop(AF_INET6, bytes_.data(), out.data(), out.size());
  return out.data();
}

Network::Network(const IpAddress& address, unsigned bits) : bits_(bits) {
  IpAddress::Bytes bytes = address.bytes();
  for (unsigned i = bits / 8; i < bytes.size(); ++i) {
    bytes[i] &= static_cast<uint8_t>(i == bits / 8 ? 0xff00U >> (bits % 8) : 0);
  }
  base_ = IpAddress(bytes);
}

Network Network::parse(std::string_view text) {
  std::string_view prefix_text = text;
  const std::string_view address_text = take_until(prefix_text, '/');
  const auto address = IpAddress::parse(address_text);
  if (!address) {
    throw InputError(quote(text) + " is not an address or a range such as 10.20.0.0/16");
  }
  if (address_text.size() == text.size()) return {*address, 128};
  const unsigned longest = address_text.find(':') == std::string_view::npos ? 32 : 128;
  const auto prefix = parse_decimal(prefix_text);
  if (!prefix || *prefix > longest) {
    throw InputError(quote(text) + ": the prefix length must be 0 to " + std::to_string(longest));
  }
  const Network network(*address, 128 - longest + static_cast<unsigned>(*prefix));
  if (network.base() != *address) {
    throw InputError(quote(text) + " has bits set past its prefix; write " + network.text() +
                     " for the range or " + address->text() + " for the one address");
  }
  return network;
}

bool Network::contains(const IpAddress& address) const {
  using Halves = std::array<uint64_t, 2>;
  const auto ours = std::bit_cast<Halves>(base_);
  const auto theirs = std::bit_cast<Halves>(address);
  const auto alike = [&](size_t half) {
    return static_cast<unsigned>(std::countl_zero(be64toh(ours[half] ^ theirs[half])));
  };
  return (alike(0) < 64 ? alike(0) : 64 + alike(1)) >= bits_ && address.is_v4() == base_.is_v4();
}

std::string Network::text() const {
  return bits_ == 128 ? base_.text() : base_.text() + "/" + std::to_string(prefix());
}

Endpoint Endpoint::parse(std::string_view text) {
  const size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  const auto address = IpAddress::parse(host);
  const auto port = parse_decimal(colon == std::string_view::npos ? "" : text.substr(colon + 1));
  if (!address || !port || *port > 65535 || (!bracketed && !address->is_v4())) {
    throw InputError(quote(text) + " is not ADDR:PORT, such as 127.0.0.1:3128 or [::1]:3128");
  }
  return {*address, static_cast<uint16_t>(*port)};
}

std::string Endpoint::text() const {
  const std::string host = address.is_v4() ? address.text() : "[" + address.text() + "]";
  return host + ":" + std::to_string(port);
}

}  // namespace weir
