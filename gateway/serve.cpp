#include "gateway/serve.hpp"

#include "base/diagnostics.hpp"
#include "gateway/admin_session.hpp"
#include "gateway/control_session.hpp"
#include "net/signals.hpp"
#include "net/sockets.hpp"
#include "net/ticker.hpp"

namespace weir {
namespace {

class SignalWatcher final : public Task {
 public:
  SignalWatcher(EventLoop& loop, const SignalQueue& signals, std::function<void(int)> on_signal)
      : Task(loop),
        signals_(signals),
        on_signal_(std::move(on_signal)),
        readiness_(*this, signals.fd()) {}

 private:
  void step() override {
    while (const auto signal = signals_.next()) on_signal_(*signal);
    readiness_.await_read();
  }

  const SignalQueue& signals_;
  std::function<void(int)> on_signal_;
  Readiness readiness_;
};

void reload(Gateway& gateway, const Service& service, bool only_if_changed) {
  if (!service.reload) return;
  try {
    const auto policy = service.reload(only_if_changed);
    if (!policy) return;
    gateway.load_advisories(*policy);
    gateway.replace_policy(gateway.unleased(), {{policy}},
                           life_cycle_event("policy-loaded", count_rules(*policy)),
                           when_complete([rules = count_rules(*policy)] {
                             inform("reloaded the policy, which has " + rules);
                           }));

  } catch (const std::runtime_error& error) {
    gateway.note(life_cycle_event("policy-rejected", error.what()));
    warn(std::string(error.what()) + "; the last good policy stays in force");
  }
}

void reload_roster(Gateway& gateway, const Service& service, bool is_forced) {
  if (!service.reload_roster) return;
  std::vector<Record> failures;
  try {
    if (const auto roster = service.reload_roster(is_forced, failures)) {
      gateway.replace_roster(
          roster, when_complete([now = describe(*roster), thrown = std::uncaught_exceptions()] {
            if (std::uncaught_exceptions() == thrown) inform("reloaded " + now);
          }));
    }
  } catch (const std::runtime_error& error) {
    failures.push_back(life_cycle_event("clients-rejected", error.what()));
  }
  for (Record& failure : failures) {
    warn(failure.message + "; what was last good stays in force");
    gateway.note(std::move(failure));
  }
}

void reload_certificate(Gateway& gateway, const Service& service) {
  try {
    if (auto certificate = service.reload_certificate ? service.reload_certificate() : nullptr) {
      gateway.replace_certificate(std::move(certificate));
      inform("reloaded the listener's certificate");
    }
  } catch (const InputError& error) {
    warn(std::string(error.what()) + "; the last good certificate stays in force");
  }
}

void watch_files(EventLoop& loop, Gateway& gateway, const Service& service) {
  loop.spawn<Ticker>(loop, [&, due = loop.now()]() mutable {
    if (loop.now() < due) return;
    if (service.has_changed && service.has_changed()) reload(gateway, service, true);
    reload_roster(gateway, service, false);
    reload_certificate(gateway, service);
    due = Clock::now() + std::chrono::seconds(1);
  });
}

void take_refreshed_secrets(Gateway& gateway, const Service& service) {
  std::vector<std::string> complaints;
  if (const auto policy = service.take_refreshed(complaints))
    gateway.replace_policy(gateway.unleased(), {{policy}},
                           life_cycle_event("secret-refreshed", {}));
  for (std::string& complaint : complaints)
    gateway.note(life_cycle_event("secret-refresh-failed", std::move(complaint)));
}

// Under `serve`, nothing can be frozen, and there is nobody to release a client.
void cut_off_clients(Gateway& gateway, const std::shared_ptr<Sandbox>& sandbox) {
  for (const Quarantine::Order& order : sandbox->quarantine.take_new()) {
    warn((sandbox->member ? sandbox->member->party : order.address.text()) +
         " is in quarantine until weir is restarted: " + order.cause);
    gateway.cut_off(sandbox, order, {});
  }
}

void drain(EventLoop& loop, Gateway& gateway, std::chrono::seconds limit) {
  // Until each worker has taken in what was queued for it, the count says too little.
  const auto is_counted = std::make_shared<std::atomic<bool>>(false);
  gateway.wind_down(when_complete([&loop, &gateway, is_counted] {
    *is_counted = true;
    if (gateway.client_connections() == 0) loop.stop();
  }));
  loop.spawn<Ticker>(loop, [&, is_counted, end = loop.now() + limit] {
    const uint64_t open = gateway.client_connections();
    if ((open > 0 || !*is_counted) && loop.now() < end) return;
    if (open > 0) inform("the time to drain is over; connections cut: " + std::to_string(open));
    loop.stop();
  });
}

}  // namespace

void serve(Service service) {
  // A log at its size limit must be an error that we see.
  std::ignore = std::signal(SIGXFSZ, SIG_IGN);
  raise_descriptor_limit();
  const SignalQueue signals({SIGINT, SIGTERM, SIGHUP});
  // It outlives the gateway, whose threads post to it until they end.
  EventLoop loop;
  std::function<void(const std::shared_ptr<Sandbox>&)> take_news;
  service.gateway.on_news = [&](std::shared_ptr<Sandbox> sandbox) {
    loop.post([&, sandbox = std::move(sandbox)] { take_news(sandbox); });
  };
  Gateway gateway(std::move(service.gateway));
  std::optional<Leases> leases;
  std::optional<Oversight> oversight;
  take_news = [&](const std::shared_ptr<Sandbox>& sandbox) {
    if (sandbox == gateway.unleased() || sandbox->member) {
      cut_off_clients(gateway, sandbox);
    } else if (oversight) {
      oversight->take_news(*sandbox);
    }
  };
  loop.spawn<Ticker>(loop, [&] { gateway.on_tick(); });
  loop.spawn<SignalWatcher>(loop, signals, [&](int signal) {
    if (signal == SIGHUP) {
      reload(gateway, service, false);
      reload_roster(gateway, service, true);
    } else if (signal == SIGINT) {
      loop.stop();
    } else if (!gateway.is_winding_down()) {
      drain(loop, gateway, service.drain_limit);
    }
  });
  watch_files(loop, gateway, service);
  if (service.take_refreshed)
    loop.spawn<Ticker>(loop, [&] { take_refreshed_secrets(gateway, service); });
  const auto serve_admin = [&](Fd socket, const Endpoint&) {
    loop.spawn<AdminSession>(loop, gateway, std::move(socket));
  };
  if (Fd admin = gateway.take_admin_socket())
    loop.spawn<Listener>(loop, std::move(admin), serve_admin);
  if (const auto& control = service.control) {
    Leases& table = leases.emplace(gateway, *control);
    oversight.emplace(gateway, table);
    if (!control->admin_socket.empty())
      loop.spawn<Listener>(loop, listen_unix(control->admin_socket), serve_admin);
    loop.spawn<Ticker>(loop, [&table] { table.end_expired_grants(); });
    loop.spawn<Listener>(loop, listen_unix(control->socket), [&](Fd socket, const Endpoint&) {
      loop.spawn<ControlSession>(loop, table, *oversight, std::move(socket));
    });
  }
  service.ready(gateway);
  loop.run();
  loop.cancel_all();
}

}  // namespace weir
