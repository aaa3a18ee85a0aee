#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "clients/control.hpp"
#include "gateway/fleet/budget_keeper.hpp"
#include "gateway/worker.hpp"

namespace weir {

struct GatewayOptions {
  Endpoint proxy;
  bool has_listeners = true;  // or else it serves only those that sandboxes hand over
  std::optional<Endpoint> dns{};
  std::optional<Endpoint> capture{};
  std::optional<Endpoint> resolver{};
  std::optional<Endpoint> admin{};
  std::optional<ParentProxy> parent{};
  std::filesystem::path hosts_file{};
  std::filesystem::path advisories_folder{};
  bool sees_advisory_sources = true;
  CacheOptions cache{};
  size_t threads = 0;  // 0: one for each core
  LogOptions log{};
  ShareLimits share{};
  AuthorityPem authority{};
  std::string upstream_roots{};             // PEM
  std::shared_ptr<const Policy> policy{};   // for every address that has no lease
  std::shared_ptr<const Policy> ceiling{};  // for every lease
  std::shared_ptr<const Roster> roster{};   // in place of `policy`
  std::optional<ClusterAccess> cluster{};
  BudgetOptions budgets{};
  // With either, the proxy's listener speaks TLS.
  std::shared_ptr<const ListenerCertificate> certificate{};
  std::optional<Host> tls_name{};
  ClosedAddresses closed{};  // beside its own listeners
  // A worker calls it, for a sandbox that has a new question or is newly in quarantine.
  std::function<void(std::shared_ptr<Sandbox>)> on_news{};
};

// How a sandbox ended.
struct SandboxEnd {
  std::string cause;
  std::optional<uint64_t> exit_code{};
};

// The proxy and the resolver, serving from construction to destruction. Its functions are for the
// control thread, and none of them waits for a worker or for the log.
class Gateway {
 public:
  explicit Gateway(GatewayOptions options);
  Gateway(const Gateway&) = delete;
  Gateway& operator=(const Gateway&) = delete;
  ~Gateway();

  // With the ports that were picked for port 0.
  const GatewayOptions& options() const { return options_; }
  std::string fingerprint_key() const;
  // Before a policy is put in force. Throws InputError.
  void load_advisories(const Policy& policy) { advisories_.load_all(policy); }

  FindAdvisories advisories() const { return advisories_.finder(); }

  void add_sandbox(const Lease& lease, const std::shared_ptr<Sandbox>& sandbox,
                   std::vector<Listening> listeners, const Completion& completion);
  // It is complete once its connections are closed, and its records are in the file.
  void remove_sandbox(const IpAddress& address, const std::shared_ptr<Sandbox>& sandbox,
                      SandboxEnd end, Completion completion);
  // New requests are judged by it on return. It is complete once the event is in the log, and
  // whatever has lost its rule is being closed.
  void replace_policy(const std::shared_ptr<Sandbox>& sandbox, PolicySchedule::Terms terms,
                      Record event, Completion completion = {});
  // Ends the connections of whoever is no longer let in. Throws InputError, and has then changed
  // nothing.
  void replace_roster(const std::shared_ptr<const Roster>& roster, const Completion& completion);
  void replace_certificate(std::shared_ptr<const ListenerCertificate> certificate) {
    shared_.certificate = std::move(certificate);
  }
  // Has the requests that wait for a person look for their answers.
  void announce_answer(const std::shared_ptr<Sandbox>& sandbox, Record event,
                       const Completion& completion);
  // Ends the connections of an address that is in quarantine.
  void cut_off(const std::shared_ptr<Sandbox>& sandbox, const Quarantine::Order& order,
               const std::string& user, Completion completion = {});
  // Complete once it is in the file.
  void note_now(Record record, const Sandbox& sandbox, Completion completion);
  // A request of weir's own. `done` runs on a worker.
  void send(Client client, RequestHead head, std::string body, SideRequest::Done done) {
    workers_.front()->send(std::move(client), std::move(head), std::move(body), std::move(done));
  }
  const std::shared_ptr<Sandbox>& unleased() const { return shared_.unleased; }

  // Looks for a thread that has stalled, and for a change to the hosts file.
  void on_tick();
  size_t stalled_workers() const { return stalled_workers_; }

  // The listener for options().admin, once.
  Fd take_admin_socket() { return std::move(admin_socket_); }
  bool can_record() { return log_.is_healthy(); }

  // Takes no new connection, and lets those that are busy finish.
  void wind_down(const Completion& completion);
  bool is_winding_down() const { return is_winding_down_; }
  uint64_t client_connections() const { return shared_.limiter.connections(); }

  std::string metrics();

  void note(Record record, const Sandbox* sandbox = nullptr,
            const std::optional<Endpoint>& source = std::nullopt);

 private:
  std::vector<std::vector<Listening>> bind_sockets();
  void close_own_endpoint(const Endpoint& endpoint);
  void note_roster(const Roster& before, const Roster& now);
  void end_members(const Members::Sandboxes& sandboxes, Completion completion);
  void warn_if_forgetful() const;

  GatewayOptions options_;
  LogWriter log_;
  LogWriter::Lane& life_cycle_;
  AdvisoryStore advisories_;
  BudgetKeeper budgets_;
  Shared shared_;
  Fd admin_socket_;
  size_t sandboxes_ = 0;
  size_t stalled_workers_ = 0;
  uint64_t ticks_ = 0;
  size_t listeners_dealt_ = 0;
  // Kept until no request uses them, so that no worker has the work of freeing one.
  std::vector<std::shared_ptr<const PolicySchedule::Terms>> retired_policies_;
  bool is_winding_down_ = false;
  std::vector<std::unique_ptr<Worker>> workers_;
};

std::string count_rules(const Policy& policy);
std::string describe(const Roster& roster);
// Says in a life-cycle event which policy is in force.
Record with_outline(Record event, const Policy& policy, EventDetails details = {});

}  // namespace weir
