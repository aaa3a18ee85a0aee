#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace weir {

// IPv4 is held in its IPv6-mapped form, so that ::ffff:10.0.0.1 and 10.0.0.1 are one address.
class IpAddress {
 public:
  using Bytes = std::array<uint8_t, 16>;

  IpAddress() = default;
  explicit IpAddress(const Bytes& bytes) : bytes_(bytes) {}
  static IpAddress from_v4(uint32_t value);
  // Four or sixteen bytes in network order.
  static std::optional<IpAddress> from_wire(std::string_view bytes);
  // Dotted quads and RFC 4291 text only: no octal, hexadecimal or shortened IPv4.
  static std::optional<IpAddress> parse(std::string_view text);

  bool is_v4() const;
  uint32_t v4() const { return word_at(12); }
  uint32_t word_at(size_t offset) const;
  const Bytes& bytes() const { return bytes_; }
  std::string_view wire() const;
  std::string text() const;
  bool is_unspecified() const { return *this == IpAddress() || *this == from_v4(0); }
  bool is_loopback() const {
    return is_v4() ? v4() >> 24 == 127
                   : bytes_ == Bytes{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1};
  }
  auto operator<=>(const IpAddress&) const = default;

 private:
  Bytes bytes_{};
};

class Network {
 public:
  Network() = default;
  // `bits` counts over all 128; bits past it are cleared.
  Network(const IpAddress& address, unsigned bits);
  static Network v4(uint32_t base, unsigned prefix) {
    return {IpAddress::from_v4(base), 96 + prefix};
  }
  // A CIDR or a single address. Throws InputError.
  static Network parse(std::string_view text);

  const IpAddress& base() const { return base_; }
  unsigned bits() const { return bits_; }
  unsigned prefix() const { return base_.is_v4() ? bits_ - 96 : bits_; }
  uint64_t v4_size() const { return uint64_t{1} << (128 - bits_); }
  IpAddress v4_at(uint64_t offset) const {
    return IpAddress::from_v4(base_.v4() + static_cast<uint32_t>(offset));
  }
  // An IPv6 range never holds an IPv4 address, however wide it is.
  bool contains(const IpAddress& address) const;
  bool overlaps(const Network& other) const {
    return contains(other.base_) || other.contains(base_);
  }
  std::string text() const;

  bool operator==(const Network&) const = default;

 private:
  IpAddress base_;
  unsigned bits_ = 128;
};

struct Endpoint {
  IpAddress address;
  uint16_t port = 0;

  // ADDR:PORT or [ADDR]:PORT; port 0 stands for any free port. Throws InputError.
  static Endpoint parse(std::string_view text);
  std::string text() const;
  bool operator==(const Endpoint&) const = default;
};

struct AddressHash {
  size_t operator()(const IpAddress& address) const {
    return std::hash<std::string_view>{}(address.wire());
  }
  size_t operator()(const Network& network) const {
    return (*this)(network.base()) + network.bits();
  }
};

}  // namespace weir
