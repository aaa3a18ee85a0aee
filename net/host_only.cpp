#include "net/host_only.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>

namespace weir {
namespace {

int at_the_mark(decltype(&::connect) call, const Fd& socket, const Endpoint& endpoint) {
  sockaddr_un address{AF_UNIX, {}};
  const size_t length =
      ("weir-host-only-" + endpoint.text()).copy(address.sun_path + 1, sizeof address.sun_path - 1);
  return call(socket.get(), reinterpret_cast<sockaddr*>(&address),
              static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length));
}

Fd new_datagram_socket() { return Fd(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)); }

}  // namespace

Fd mark_as_host_only(const Endpoint& listener) {
  Fd mark = new_datagram_socket();
  check(at_the_mark(::bind, mark, listener), "close " + listener.text() + " to sandboxes");
  return mark;
}

bool is_host_only(const Endpoint& endpoint) {
  if (!endpoint.address.is_loopback()) return false;
  const Fd probe = new_datagram_socket();
  if (!probe) return true;
  if (at_the_mark(::connect, probe, endpoint) != 0 && errno == ECONNREFUSED) return false;
  errno = ECONNREFUSED;
  return true;
}

}  // namespace weir
