#include "net/sockets.hpp"

#include <ifaddrs.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <bit>
#include <cstring>
#include <memory>

#include "net/host_only.hpp"

namespace weir {
namespace {

constexpr int kSocketFlags = SOCK_NONBLOCK | SOCK_CLOEXEC;

// Probes keep NAT entries alive through an hour of silence, and find peers that have vanished.
void tune_tcp(int fd) {
  constexpr int kSecondsBeforeProbing = 120;
  set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, kSecondsBeforeProbing);
}

Endpoint endpoint_of(const sockaddr* address) {
  if (address->sa_family == AF_INET) {
    const auto* v4 = reinterpret_cast<const sockaddr_in*>(address);
    return {IpAddress::from_v4(ntohl(v4->sin_addr.s_addr)), ntohs(v4->sin_port)};
  }
  if (address->sa_family != AF_INET6) return {};
  const auto* v6 = reinterpret_cast<const sockaddr_in6*>(address);
  return {IpAddress(std::bit_cast<IpAddress::Bytes>(v6->sin6_addr)), ntohs(v6->sin6_port)};
}

template <class Call>
Fd open_unix(const std::string& path, Call call, int flags = SOCK_CLOEXEC) {
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  if (path.size() >= sizeof address.sun_path) {
    errno = ENAMETOOLONG;
    return {};
  }
  path.copy(address.sun_path, path.size());
  Fd fd(::socket(AF_UNIX, SOCK_STREAM | flags, 0));
  if (!fd || call(fd.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) return {};
  return fd;
}

}  // namespace

SocketAddress::SocketAddress(const Endpoint& endpoint) {
  if (endpoint.address.is_v4()) {
    auto* v4 = reinterpret_cast<sockaddr_in*>(&storage);
    v4->sin_family = AF_INET;
    v4->sin_port = htons(endpoint.port);
    v4->sin_addr.s_addr = htonl(endpoint.address.v4());
    length = sizeof *v4;
  } else {
    auto* v6 = reinterpret_cast<sockaddr_in6*>(&storage);
    v6->sin6_family = AF_INET6;
    v6->sin6_port = htons(endpoint.port);
    v6->sin6_addr = std::bit_cast<in6_addr>(endpoint.address.bytes());
    length = sizeof *v6;
  }
}

Endpoint SocketAddress::endpoint() const {
  return endpoint_of(reinterpret_cast<const sockaddr*>(&storage));
}

bool set_option(int fd, int level, int name, int value) {
  return ::setsockopt(fd, level, name, &value, sizeof value) == 0;
}

void cap_buffers(int fd) {
  constexpr int kSize = 64 * 1024;  // which the kernel doubles
  set_option(fd, SOL_SOCKET, SO_RCVBUF, kSize);
  set_option(fd, SOL_SOCKET, SO_SNDBUF, kSize);
}

Endpoint local_endpoint(int fd) {
  SocketAddress address;
  check(::getsockname(fd, address.get(), &address.length), "read a socket's address");
  return address.endpoint();
}

std::vector<Fd> bind_group(Endpoint endpoint, int type, size_t count) {
  const std::string doing = "listen on " + endpoint.text();
  std::vector<Fd> group;
  while (group.size() < count) {
    SocketAddress address(endpoint);
    Fd fd(check(::socket(address.storage.ss_family, type | kSocketFlags, 0), doing));
    if (type == SOCK_STREAM) set_option(fd.get(), SOL_SOCKET, SO_REUSEADDR, 1);
    // The first binds alone. Otherwise a second weir would join in, with another policy.
    if (!group.empty()) set_option(fd.get(), SOL_SOCKET, SO_REUSEPORT, 1);
    check(::bind(fd.get(), address.get(), address.length), doing);
    set_option(fd.get(), SOL_SOCKET, SO_REUSEPORT, 1);
    if (type == SOCK_STREAM) {
      tune_tcp(fd.get());  // accepted sockets inherit it
      check(::listen(fd.get(), SOMAXCONN), doing);
    }
    endpoint = local_endpoint(fd.get());
    group.push_back(std::move(fd));
  }
  return group;
}

Fd start_connecting(const Endpoint& endpoint, Speaker first) {
  if (is_host_only(endpoint)) return {};
  SocketAddress address(endpoint);
  Fd fd(::socket(address.storage.ss_family, SOCK_STREAM | kSocketFlags, 0));
  if (!fd) return {};
  tune_tcp(fd.get());
  // Our first bytes can then carry the handshake's last acknowledgement.
  if (first == Speaker::client) set_option(fd.get(), IPPROTO_TCP, TCP_QUICKACK, 0);
  if (::connect(fd.get(), address.get(), address.length) != 0 && errno != EINPROGRESS) return {};
  return fd;
}

std::optional<Endpoint> original_destination(int fd) {
  constexpr int kOriginalDestination = 80;  // SO_ORIGINAL_DST; its header clashes with libc's
  SocketAddress address;
  if (::getsockopt(fd, SOL_IP, kOriginalDestination, address.get(), &address.length) != 0) {
    return std::nullopt;
  }
  return address.endpoint();
}

void raise_descriptor_limit() {
  rlimit descriptors{};
  if (::getrlimit(RLIMIT_NOFILE, &descriptors) != 0) return;
  descriptors.rlim_cur = descriptors.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &descriptors);
}

std::pair<Fd, Fd> socket_pair() {
  std::array<int, 2> ends{};
  check(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "make a socket pair");
  return {Fd(ends[0]), Fd(ends[1])};
}

Fd listen_unix(const std::string& path) {
  ::unlink(path.c_str());
  Fd fd = open_unix(path, ::bind);
  check(fd ? ::listen(fd.get(), SOMAXCONN) : -1, "listen on " + path);
  // Its folder says who may connect. Under a remapping engine, our helpers are different users.
  ::chmod(path.c_str(), 0666);
  return fd;
}

Fd connect_unix(const std::string& path) { return open_unix(path, ::connect); }

Fd try_connect_unix(const std::string& path) { return open_unix(path, ::connect, kSocketFlags); }

Fd socket_for_one_peer(int shared, SocketAddress peer) {
  SocketAddress own;
  if (::getsockname(shared, own.get(), &own.length) != 0) return {};
  Fd fd(::socket(own.storage.ss_family, SOCK_DGRAM | kSocketFlags, 0));
  // Linux takes port 0 for any. It stands at the same place for both families.
  reinterpret_cast<sockaddr_in*>(peer.get())->sin_port = 0;
  const bool is_open = fd && set_option(fd.get(), SOL_SOCKET, SO_REUSEPORT, 1) &&
                       ::bind(fd.get(), own.get(), own.length) == 0 &&
                       ::connect(fd.get(), peer.get(), peer.length) == 0;
  return is_open ? std::move(fd) : Fd();
}

std::vector<InterfaceAddress> interface_addresses() {
  ifaddrs* list = nullptr;
  check(::getifaddrs(&list), "list the network interfaces");
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owner(list, freeifaddrs);
  std::vector<InterfaceAddress> found;
  for (const ifaddrs* entry = list; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr == nullptr || entry->ifa_netmask == nullptr) continue;
    const IpAddress address = endpoint_of(entry->ifa_addr).address;
    if (address.is_unspecified()) continue;
    const IpAddress mask = endpoint_of(entry->ifa_netmask).address;
    int bits = address.is_v4() ? 96 : 0;
    for (const char byte : mask.wire()) bits += std::popcount(static_cast<unsigned char>(byte));
    found.push_back({entry->ifa_name, address, Network(address, static_cast<unsigned>(bits))});
  }
  return found;
}

}  // namespace weir
