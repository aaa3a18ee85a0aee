#include "gateway/fleet/service_link.hpp"

#include <netdb.h>
#include <poll.h>

#include <cstring>

#include "net/sockets.hpp"

namespace weir {

std::vector<Endpoint> ServiceLink::look_up(const Destination& service) {
  if (const auto& address = service.host.address()) return {{*address, service.port}};
  addrinfo wanted{};
  wanted.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (const int error = ::getaddrinfo(service.host.text().c_str(), nullptr, &wanted, &found))
    throw std::runtime_error(::gai_strerror(error));
  const std::unique_ptr<addrinfo, decltype(&::freeaddrinfo)> owner(found, ::freeaddrinfo);
  std::vector<Endpoint> endpoints;
  for (; found != nullptr; found = found->ai_next) {
    SocketAddress address;
    std::memcpy(&address.storage, found->ai_addr, found->ai_addrlen);
    endpoints.push_back({address.endpoint().address, service.port});
  }
  return endpoints;
}

ServiceLink::ServiceLink(const Host& name, const std::vector<Endpoint>& endpoints,
                         const TlsClient* tls, Deadline deadline) {
  int error = EHOSTUNREACH;
  for (size_t i = 0; i < endpoints.size() && error != 0; ++i) {
    socket_ = start_connecting(endpoints[i]);
    error = errno;
    if (!socket_) continue;
    await(POLLOUT, deadline);
    socklen_t size = sizeof error;
    ::getsockopt(socket_.get(), SOL_SOCKET, SO_ERROR, &error, &size);
  }
  if (error != 0) throw std::runtime_error(error_text(error));
  if (tls == nullptr) return;
  tls_ = std::make_unique<TlsStream>(tls->connect_to(name, Alpn::http1));
  for (tls_->shake_hands(); !tls_->established(); tls_->shake_hands()) {
    if (tls_->failed()) throw std::runtime_error("TLS: " + tls_->failure());
    send_all(tls_->unsent(), deadline);
    receive(tls_->received(), deadline);
  }
}

void ServiceLink::await(short events, Deadline deadline) const {
  const auto left =
      std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
  pollfd wanted{socket_.get(), events, 0};
  if (::poll(&wanted, 1, static_cast<int>(std::max<int64_t>(left.count(), 0))) == 0)
    throw std::runtime_error("it does not answer in time");
}

void ServiceLink::send_all(Buffer& bytes, Deadline deadline) const {
  while (!bytes.empty()) {
    const ssize_t count = ::send(socket_.get(), bytes.view().data(), bytes.size(), MSG_NOSIGNAL);
    if (count >= 0) {
      bytes.consume(static_cast<size_t>(count));
    } else if (errno == EAGAIN) {
      await(POLLOUT, deadline);
    } else {
      throw std::runtime_error(error_text(errno));
    }
  }
}

void ServiceLink::receive(Buffer& into, Deadline deadline) const {
  for (;;) {
    await(POLLIN, deadline);
    const std::span<char> room = into.prepare(Buffer::kReadSize);
    const ssize_t count = ::recv(socket_.get(), room.data(), room.size(), 0);
    const int error = errno;
    into.commit(static_cast<size_t>(std::max<ssize_t>(count, 0)));
    if (count > 0) return;
    if (count == 0) throw std::runtime_error("it closed the connection");
    if (error != EAGAIN) throw std::runtime_error(error_text(error));
  }
}

void ServiceLink::write(std::string_view bytes, Deadline deadline) {
  Buffer plain;
  plain.append(bytes);
  if (tls_) tls_->encrypt(plain);
  send_all(tls_ ? tls_->unsent() : plain, deadline);
}

void ServiceLink::read(Buffer& into, Deadline deadline) {
  if (!tls_) {
    receive(into, deadline);
    return;
  }
  Buffer plain;
  for (tls_->decrypt(plain); plain.empty(); tls_->decrypt(plain)) {
    if (tls_->failed()) throw std::runtime_error("TLS: " + tls_->failure());
    if (tls_->received_close_notify()) throw std::runtime_error("it closed the connection");
    if (!tls_->has_backlog()) receive(tls_->received(), deadline);
  }
  into.append(plain.view());
}

bool ServiceLink::is_stale() const {
  pollfd wanted{socket_.get(), POLLIN, 0};
  return ::poll(&wanted, 1, 0) != 0;
}

}  // namespace weir
