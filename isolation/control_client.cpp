#include "isolation/control_client.hpp"

#include "net/descriptor_passing.hpp"
#include "net/sockets.hpp"

namespace weir {

void ControlClient::drop() {
  socket_ = Fd();
  unread_.clear();
}

void ControlClient::pass_on_notices() {
  while (on_notice_ && unread_.starts_with(kNoticeStart) && unread_.find('\n') != std::string::npos)
    on_notice_(*take_line(unread_));
}

void ControlClient::receive() {
  if (!read_some(fd(), unread_)) drop();
  pass_on_notices();
}

std::optional<std::string> ControlClient::try_to_ask(const std::string& request,
                                                     const std::vector<int>& descriptors) {
  if (!socket_) socket_ = connect_unix(path_);
  if (socket_ && !send_with_descriptors(fd(), request, descriptors)) drop();
  while (socket_ && unread_.find('\n') == std::string::npos) {
    if (pollfd reply{fd(), POLLIN, 0}; ::poll(&reply, 1, patience_ms_) == 0) {
      drop();
    } else {
      receive();
    }
  }
  auto reply = socket_ ? take_line(unread_) : std::nullopt;
  pass_on_notices();
  return reply;
}

std::optional<std::string> ControlClient::try_to_lease(Lease lease,
                                                       const IsolatedNamespace& isolated) {
  lease.address = isolated.address;
  std::vector<int> descriptors;
  for (const auto& [role, socket] : isolated.listeners) {
    lease.listeners.push_back(role);
    descriptors.push_back(socket.get());
  }
  return try_to_ask(encode(ControlRequest{ControlRequest::Kind::lease, std::move(lease)}),
                    descriptors);
}

}  // namespace weir
