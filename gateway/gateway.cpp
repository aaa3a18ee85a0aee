#include "gateway/gateway.hpp"

#include <sched.h>

#include <algorithm>

#include "base/diagnostics.hpp"
#include "base/digest.hpp"
#include "net/connection.hpp"
#include "net/sockets.hpp"

namespace weir {
namespace {

size_t usable_cores() {
  cpu_set_t cores;
  if (::sched_getaffinity(0, sizeof cores, &cores) != 0) return 1;
  return static_cast<size_t>(CPU_COUNT(&cores));
}

}  // namespace

std::string count_rules(const Policy& policy) {
  const size_t count = policy.rules().size();
  return std::to_string(count) + (count == 1 ? " rule" : " rules") +
         (policy.only_reports() ? ", with --report-only" : "");
}

Record with_outline(Record event, const Policy& policy, EventDetails details) {
  details.policy = policy.outline();
  for (auto* flags : {&details.policy.rules, &details.policy.presets, &details.policy.secrets})
    *flags = fit_for_the_log(std::move(*flags), policy.detector_set());
  event.details = std::make_shared<const EventDetails>(std::move(details));
  return event;
}

Gateway::Gateway(GatewayOptions options)
    : options_(std::move(options)),
      log_(options_.log, warn),
      life_cycle_(log_.add_lane()),
      advisories_(options_.advisories_folder, options_.sees_advisory_sources),
      budgets_(options_.budgets),
      shared_{
          log_,
          options_.resolver,
          std::make_shared<Sandbox>(),
          options_.closed,
          TlsSettings(options_.authority, options_.upstream_roots),
          options_.parent,
          Limiter(options_.share),
          HostsFile(options_.hosts_file),
          life_cycle_,
          advisories_,
          options_.on_news,
          options_.cache.capacity == 0 ? nullptr : std::make_unique<PackageCache>(options_.cache)} {
  if (options_.policy) load_advisories(*options_.policy);
  advisories_.keep_fresh();
  if (options_.threads == 0) options_.threads = usable_cores();
  const Endpoint asked_for = options_.proxy;
  std::vector<std::vector<Listening>> sockets = bind_sockets();
  budgets_.open_journal(asked_for);
  if (const LogFile::Tail& tail = log_.earlier_tail(); tail.sequence != 0 && !tail.was_a_stop) {
    note(life_cycle_event("unclean-stop",
                          "the last gateway did not stop cleanly, so records after " +
                              std::to_string(tail.sequence) + ", of " + tail.timestamp +
                              ", may be lost"));
  }
  note(life_cycle_event("gateway-started", "weir " WEIR_VERSION " on " + options_.proxy.text()));
  for (const Policy* above = options_.ceiling.get(); above != nullptr; above = above->ceiling())
    note(with_outline(life_cycle_event("ceiling-loaded", count_rules(*above)), *above));
  if (const auto& policy = options_.policy)
    note(with_outline(life_cycle_event("policy-loaded", count_rules(*policy)), *policy));
  shared_.unleased->accounts = budgets_.accounts();
  shared_.unleased->fingerprint_key = fingerprint_key();
  shared_.unleased->policy.store(options_.policy ? options_.policy
                                                 : std::make_shared<const Policy>(PolicyDraft()));
  shared_.certificate = options_.certificate;
  shared_.tls_name = options_.tls_name;
  shared_.speaks_tls = options_.certificate || options_.tls_name;
  warn_if_forgetful();
  if (const auto roster = std::exchange(options_.roster, nullptr)) {
    shared_.members = std::make_unique<Members>(shared_.unleased, options_.cluster);
    replace_roster(roster, {});
  }
  if (!log_.flush()) throw std::runtime_error("cannot write the log " + quote(options_.log.path));
  for (std::vector<Listening>& share : sockets) {
    workers_.push_back(std::make_unique<Worker>(shared_, std::move(share)));
  }
}

Gateway::~Gateway() {
  workers_.clear();
  log_.flush();
  note(life_cycle_event("gateway-stopped", {}));
}

std::vector<std::vector<Listening>> Gateway::bind_sockets() {
  std::vector<std::vector<Listening>> sockets(options_.threads);
  const auto bind = [&](Endpoint& endpoint, int type, ListenerRole role) {
    if (!options_.has_listeners) return;
    std::vector<Fd> group = bind_group(endpoint, type, sockets.size());
    endpoint = local_endpoint(group.front().get());
    close_own_endpoint(endpoint);
    for (size_t i = 0; i < sockets.size(); ++i) sockets[i].push_back({role, std::move(group[i])});
  };
  bind(options_.proxy, SOCK_STREAM, ListenerRole::proxy);
  if (options_.capture) bind(*options_.capture, SOCK_STREAM, ListenerRole::capture);
  if (options_.admin) {
    admin_socket_ = std::move(bind_group(*options_.admin, SOCK_STREAM, 1).front());
    options_.admin = local_endpoint(admin_socket_.get());
    close_own_endpoint(*options_.admin);
  }
  if (options_.dns) {
    bind(*options_.dns, SOCK_STREAM, ListenerRole::dns_tcp);
    bind(*options_.dns, SOCK_DGRAM, ListenerRole::dns_udp);
  }
  return sockets;
}

void Gateway::close_own_endpoint(const Endpoint& endpoint) {
  auto& entries = shared_.closed.entries;
  entries.push_back({Network(endpoint.address, 128), endpoint.port});
  if (!endpoint.address.is_unspecified()) return;
  entries.push_back({Network::parse("127.0.0.0/8"), endpoint.port});
  for (const InterfaceAddress& own : interface_addresses()) {
    entries.push_back({Network(own.address, 128), endpoint.port});
  }
}

void Gateway::note(Record record, const Sandbox* sandbox, const std::optional<Endpoint>& source) {
  record.source = source;
  if (sandbox != nullptr) record.sender = sandbox->sender();
  life_cycle_.add(record);
}

// Derived, so that gateways which share a CA also give a value the same fingerprint.
std::string Gateway::fingerprint_key() const {
  return keyed_digest(options_.authority.key, "fingerprints");
}

void Gateway::add_sandbox(const Lease& lease, const std::shared_ptr<Sandbox>& sandbox,
                          std::vector<Listening> listeners, const Completion& completion) {
  const IpAddress& address = lease.address;
  const auto policy = sandbox->policy.load();
  Record event =
      with_outline(life_cycle_event("sandbox-started", count_rules(*policy)), *policy,
                   {lease.image, fit_for_the_log(lease.provenance, policy->detector_set())});
  event.user = lease.provenance.user;
  note(std::move(event), sandbox.get(), Endpoint{address});
  log_.quota().forget(SandboxDirectory::id_of(address));
  shared_.limiter.forget(SandboxDirectory::id_of(address));
  ++sandboxes_;
  std::vector<std::vector<Listening>> hands(workers_.size());
  for (Listening& listener : listeners)
    hands[listeners_dealt_++ % hands.size()].push_back(std::move(listener));
  for (size_t i = 0; i < hands.size(); ++i)
    workers_[i]->add_sandbox(address, sandbox, std::move(hands[i]), completion);
}

void Gateway::remove_sandbox(const IpAddress& address, const std::shared_ptr<Sandbox>& sandbox,
                             SandboxEnd end, Completion completion) {
  --sandboxes_;
  Completion recorded = when_complete([this, address, sandbox, end = std::move(end),
                                       completion = std::move(completion)]() mutable {
    Record event =
        life_cycle_event("sandbox-ended", std::to_string(sandbox->refusals.summary().total) +
                                              " refused; " + end.cause);
    event.details = std::make_shared<const EventDetails>(EventDetails{.exit_code = end.exit_code});
    note(std::move(event), sandbox.get(), Endpoint{address});
    log_.flush_then(std::move(completion));
  });
  // Lanes are collected in turn, so without this flush its last records could follow its end.
  const Completion closed = when_complete(
      [this, recorded = std::move(recorded)]() mutable { log_.flush_then(std::move(recorded)); });
  for (const auto& worker : workers_) worker->remove_sandbox(address, sandbox, closed);
}

void Gateway::replace_policy(const std::shared_ptr<Sandbox>& sandbox, PolicySchedule::Terms terms,
                             Record event, Completion completion) {
  if (event.action == "policy-loaded")
    event = with_outline(std::move(event), *terms.front().policy);
  note(std::move(event), sandbox.get());
  retired_policies_.push_back(sandbox->policy.replace(std::move(terms)));
  for (const auto& worker : workers_) worker->apply_new_policy(sandbox, completion);
  log_.flush_then(std::move(completion));
}

void Gateway::note_now(Record record, const Sandbox& sandbox, Completion completion) {
  note(std::move(record), &sandbox);
  log_.flush_then(std::move(completion));
}

void Gateway::announce_answer(const std::shared_ptr<Sandbox>& sandbox, Record event,
                              const Completion& completion) {
  note_now(std::move(event), *sandbox, completion);
  for (const auto& worker : workers_) worker->apply_new_policy(sandbox, completion);
}

void Gateway::cut_off(const std::shared_ptr<Sandbox>& sandbox, const Quarantine::Order& order,
                      const std::string& user, Completion completion) {
  for (const auto& worker : workers_) worker->cut_off(sandbox, order.address, completion);
  Record event = life_cycle_event("sandbox-quarantined", order.cause);
  event.user = user;
  note(std::move(event), sandbox.get(),
       sandbox->member ? std::nullopt : std::optional(Endpoint{order.address}));
  log_.flush_then(std::move(completion));
}

void Gateway::on_tick() {
  constexpr unsigned kMaxTicksUnanswered = 30;
  const auto stalled = static_cast<size_t>(std::ranges::count_if(
      workers_, [](const auto& worker) { return worker->count_tick() > kMaxTicksUnanswered; }));
  if (std::exchange(stalled_workers_, stalled) < stalled) {
    constexpr const char* kMessage =
        "a worker thread has not run for three seconds, and its connections wait";
    warn(kMessage);
    note(life_cycle_event("worker-stalled", kMessage));
  }
  for (AdvisoryStore::News& news : advisories_.take_news()) {
    if (!news.is_good) warn(news.text);
    note(life_cycle_event(news.is_good ? "advisories-loaded" : "advisories-rejected",
                          std::move(news.text)));
  }
  if (const auto event = budgets_.take_news()) note(*event);
  if (shared_.members && ticks_ % 600 == 0) end_members(shared_.members->take_idle(), {});
  log_.check_progress();
  std::erase_if(retired_policies_, [](const auto& terms) { return terms.use_count() == 1; });
  if (++ticks_ % 10 == 0) shared_.hosts.refresh();
}

void Gateway::wind_down(const Completion& completion) {
  is_winding_down_ = true;
  for (const auto& worker : workers_) worker->wind_down(completion);
}

std::string Gateway::metrics() {
  std::string out;
  log_.write_metrics(out);
  write_metric(out, "open_connections", "Connections from clients and to origins.",
               Connection::count());
  write_metric(out, "sandboxes", "Sandboxes that hold a lease.", sandboxes_);
  if (shared_.members) {
    write_metric(out, "clients", "Clients and pods that have called in the last ten minutes.",
                 shared_.members->count());
  }
  budgets_.write_metrics(out);
  write_metric(out, "stalled_workers", "Worker threads that have not run for three seconds.",
               stalled_workers_);
  return out;
}

}  // namespace weir
