#include "policy/address_class.hpp"
#include "tests/unit/support.hpp"

namespace weir {

TEST_CASE("only addresses on the internet are public") {
  for (const std::string text :
       {"1.1.1.1", "9.255.255.255", "11.0.0.0", "100.63.255.255", "100.128.0.0", "172.15.255.255",
        "172.32.0.0", "223.255.255.255", "2606:4700::1", "64:ff9b::101:101", "2002:101:101::1"}) {
    CAPTURE(text);
    CHECK(is_public(ip(text)));
  }
  for (const std::string text : {"0.0.0.1",
                                 "10.0.0.1",
                                 "100.64.0.1",
                                 "127.9.9.9",
                                 "169.254.1.1",
                                 "172.31.255.255",
                                 "192.0.0.1",
                                 "192.0.2.1",
                                 "192.168.0.1",
                                 "198.19.0.1",
                                 "224.0.0.1",
                                 "240.0.0.1",
                                 "255.255.255.255",
                                 "::",
                                 "::1",
                                 "fe80::1",
                                 "fc00::1",
                                 "fec0::1",
                                 "ff02::1",
                                 "2001:db8::1",
                                 "::ffff:10.0.0.1",
                                 "::10.0.0.1",
                                 "64:ff9b::a00:1",
                                 "64:ff9b:1::101:101",
                                 "2002:7f00:1::1",
                                 "2001:0:101:101::f5ff:fffe",
                                 "2606:4700::5efe:a00:1"}) {
    CAPTURE(text);
    CHECK_FALSE(is_public(ip(text)));
  }
}

TEST_CASE("metadata addresses are closed in every form") {
  for (const std::string text : {"169.254.169.254", "::ffff:169.254.169.254", "64:ff9b::a9fe:a9fe",
                                 "2002:a9fe:a9fe::", "169.254.170.2", "100.100.100.200",
                                 "168.63.129.16", "fd00:ec2::254", "0.0.0.0", "::"}) {
    CAPTURE(text);
    CHECK(is_always_closed(ip(text)));
  }
  CHECK_FALSE(is_always_closed(ip("169.254.1.1")));
  CHECK_FALSE(is_always_closed(ip("::1")));
}

TEST_CASE("ranges") {
  const Network range = Network::parse("10.20.0.0/14");
  CHECK(range.contains(ip("10.23.255.255")));
  CHECK_FALSE(range.contains(ip("10.24.0.0")));
  CHECK_FALSE(Network::parse("::/0").contains(ip("10.0.0.1")));
  CHECK(Network::parse("fd00::/8").contains(ip("fd12::1")));
  CHECK_THROWS_AS(Network::parse("10.0.0.0/33"), InputError);
  CHECK_THROWS_AS(Network::parse("10.0.0.1/8"), InputError);
}

TEST_CASE("a range of any length holds just the addresses that share its prefix") {
  for (const char* text : {"2001:db8:1234:5678:9abc:def0:1357:9bdf", "203.0.113.77"}) {
    const IpAddress address = Network::parse(text).base();
    for (unsigned bits = address.is_v4() ? 96 : 0; bits <= 128; ++bits) {
      for (unsigned flipped = 0; flipped < 128; ++flipped) {
        IpAddress::Bytes other = address.bytes();
        other[flipped / 8] ^= static_cast<uint8_t>(0x80U >> (flipped % 8));
        CHECK(Network(address, bits).contains(IpAddress(other)) == (flipped >= bits));
      }
    }
  }
}

}  // namespace weir
