#pragma once

#include <functional>
#include <optional>
#include <string>

#include "clients/control.hpp"
#include "docker/engine/container.hpp"
#include "docker/gateway_container.hpp"
#include "docker/host_links.hpp"

namespace weir {

// The launcher's end of a holder, which isolates a sandbox's network namespace and holds its lease.
// Unless the lease says otherwise, the holder ends when this process does, however that happens,
// because its standard input then closes.
class HolderContainer {
 public:
  // With `joined`, it takes that container's namespace in place of one of its own.
  HolderContainer(const Installation& installation, const RunningGateway& gateway,
                  const std::string& joined = {});
  HolderContainer(const HolderContainer&) = delete;
  HolderContainer& operator=(const HolderContainer&) = delete;
  ~HolderContainer();

  const std::string& id() const { return container_.id(); }
  // Does not wait, so that other work can be done meanwhile.
  void start();
  // Returns once the namespace is isolated and the gateway has granted the lease; throws otherwise.
  // `remember` is told what /etc/resolv.conf held before.
  void isolate(Lease lease, const HostLinks& links,
               const std::function<void(const std::string&)>& remember = {});
  // Readable when notices may have come; -1 once the holder has ended.
  int fd() const { return has_ended_ ? -1 : streams_.fd(); }
  void receive() { has_ended_ = !streams_.collect(); }
  // Those that have been received.
  std::vector<Notice> take_notices();
  ControlReply release(const std::string& cause, int exit_code);
  void keep() { container_.keep(); }

 private:
  void await_start();
  ControlReply expect_reply(const std::string& failure);

  const Installation& installation_;
  const RunningGateway& gateway_;
  Container container_;
  Attachment streams_;
  std::optional<EngineResponse> starting_;
  std::vector<Notice> notices_;
  bool has_ended_ = false;
};

}  // namespace weir
