#pragma once

#include "certs/tls_settings.hpp"
#include "clients/request_context.hpp"
#include "dns/resolver.hpp"
#include "net/connection.hpp"
#include "net/event_loop.hpp"
#include "net/pipe_pool.hpp"
#include "proxy/upstream/pool.hpp"

namespace weir {

// What the connections of one thread share.
struct ProxyContext : RequestEnvironment {
  EventLoop& loop;
  Resolver& resolver;
  const TlsSettings& tls;
  // Under `serve --clients`. Takes a connection whose next request must say anew who sends it.
  std::function<void(const Client&, Connection&&)> identify{};
  LeafCache leaves{tls.authority()};
  UpstreamPool pool{};
  PipePool pipes{};
};

}  // namespace weir
