#pragma once

#include <atomic>
#include <thread>
#include <vector>

#include "clients/listening.hpp"
#include "clients/packages/advisory_store.hpp"
#include "clients/packages/package_cache.hpp"
#include "dns/exchange.hpp"
#include "dns/udp_server.hpp"
#include "gateway/fleet/members.hpp"
#include "net/connection.hpp"
#include "net/listener.hpp"
#include "proxy/context.hpp"
#include "proxy/side_request.hpp"

namespace weir {

// What all workers have in common. It outlives them.
struct Shared {
  LogWriter& log;
  std::optional<Endpoint> resolver;
  std::shared_ptr<Sandbox> unleased;
  ClosedAddresses closed;
  TlsSettings tls;
  std::optional<ParentProxy> parent;
  Limiter limiter;
  HostsFile hosts;
  LogWriter::Lane& life_cycle;
  const AdvisoryStore& advisories;
  std::function<void(std::shared_ptr<Sandbox>)> on_news;
  std::unique_ptr<PackageCache> cache;
  AnswerCache answers{};
  std::unique_ptr<Members> members{};  // under --clients
  // For a listener that speaks TLS: its certificate, or else the name that weir's CA vouches for.
  std::atomic<std::shared_ptr<const ListenerCertificate>> certificate{};
  std::optional<Host> tls_name{};
  bool speaks_tls = false;
};

// Held by each thread that has a part in a change. The change is made once the last copy is
// dropped.
using Completion = std::shared_ptr<void>;

// `done` runs on whichever thread drops that copy.
inline Completion when_complete(std::function<void()> done) {
  return {nullptr, [done = std::move(done)](void*) { done(); }};
}

// A thread that serves clients from its own listeners. A connection never leaves it.
class Worker {
 public:
  Worker(Shared& shared, std::vector<Listening> sockets);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  // Closes every connection, each of which writes its record.
  ~Worker();

  // For another thread to call. None waits: the changes are made in order, between two steps.
  void add_sandbox(const IpAddress& address, std::shared_ptr<Sandbox> sandbox,
                   std::vector<Listening> listeners, Completion completion);
  void remove_sandbox(const IpAddress& address, std::shared_ptr<Sandbox> sandbox,
                      Completion completion);
  void end_members(Members::Sandboxes sandboxes, Completion completion);
  void apply_new_policy(std::shared_ptr<Sandbox> sandbox, Completion completion);
  // Ends the connections of one that is in quarantine.
  void cut_off(std::shared_ptr<Sandbox> sandbox, const IpAddress& address, Completion completion);
  void send(Client client, RequestHead head, std::string body, SideRequest::Done done);
  // A watchdog: the worker sets the count to 0 on each of its own ticks.
  unsigned count_tick() { return ++ticks_unanswered_; }
  // Takes no new connection, and closes each once it is idle.
  void wind_down(Completion completion);

 private:
  // The listeners that a sandbox has handed over. Its tasks have copies, since an error ends those.
  struct HandedOver {
    Client owner;
    std::vector<Listening> sockets;
    bool is_served = false;
  };

  Listener& listen(ListenerRole role, Fd socket, const std::optional<Client>& owner);
  void listen(HandedOver& handed);
  void serve(ListenerRole role, Client client, Fd socket);
  void serve_proxy(Client client, Fd socket);
  SSL* new_tls_session();
  Connection connection_of(const Client& client, Fd socket);
  void serve_transparent(const Client& client, Fd socket);
  void serve_dns(const Client& client, Fd socket);
  void on_tick();
  void on_error(const TaskGroup& group, const std::exception& error);
  void drain_for(const IpAddress& address);
  void drain_own(const Sandbox* sandbox);

  Shared& shared_;
  Recorder recorder_;
  SandboxDirectory directory_;
  EventLoop loop_;
  Resolver& resolver_;
  DnsContext dns_;
  ProxyContext proxy_;
  std::vector<Listener*> listeners_;
  UdpDnsServer* udp_ = nullptr;
  std::unordered_map<const void*, HandedOver> handed_over_;          // by sandbox
  std::unordered_map<const Sandbox*, const Policy*> policies_seen_;  // only compared
  Clock::time_point next_error_record_;
  std::atomic<unsigned> ticks_unanswered_ = 0;
  std::thread thread_;
};

}  // namespace weir
