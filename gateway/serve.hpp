#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <optional>

#include "gateway/control_options.hpp"
#include "gateway/gateway.hpp"

namespace weir {

struct Service {
  GatewayOptions gateway;
  std::optional<ControlOptions> control{};
  // For SIGHUP, and when `has_changed`. It throws InputError for a policy that does not load, and
  // gives null for one that is the same if `only_if_changed`.
  std::function<std::shared_ptr<const Policy>(bool only_if_changed)> reload{};
  std::function<bool()> has_changed{};  // asked once a second
  // A policy whose secrets have new values, or null. It adds how their commands have failed.
  std::function<std::shared_ptr<const Policy>(std::vector<std::string>&)> take_refreshed{};
  // Under --clients, in place of the three above. It is asked once a second, and gives null if
  // nothing has changed. It adds an event for whatever has failed.
  std::function<std::shared_ptr<const Roster>(bool is_forced, std::vector<Record>&)>
      reload_roster{};
  // The same for the listener's certificate. It throws InputError.
  std::function<std::shared_ptr<const ListenerCertificate>()> reload_certificate{};
  std::chrono::seconds drain_limit{};
  std::function<void(const Gateway&)> ready{};  // called once it serves
};

// Runs a gateway. SIGINT stops it at once, and SIGTERM once its connections have drained.
void serve(Service service);

}  // namespace weir
