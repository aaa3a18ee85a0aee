#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "clients/control.hpp"
#include "docker/gateway_settings.hpp"
#include "docker/installation.hpp"

namespace weir {

struct RunningGateway {
  BridgePlan plan;
  Account account;
  std::string image;
  std::string settings;
  std::string own_roots;  // its CA certificate and the extra roots, for sandboxes to trust
  bool quarantines_on_alert = false;  // by a ceiling
};

// Starts the gateway unless it is up, and replaces one that an older binary started. Launchers that
// call this together share one. With no settings, a new one gets those of the last.
RunningGateway ensure_gateway(const Installation& installation,
                              const std::optional<GatewaySettings>& settings);

// Removes the sandboxes, the gateway and their networks, and gives `announce` the sandboxes' names.
// Then it forgets the settings, but for their safeguards. If they are damaged, it leaves them and
// throws.
void take_down(const Installation& installation,
               const std::function<void(const std::vector<std::string>&)>& announce);

// Brings the gateway, if there is one, up to date with the indexes in the state folder.
void update_advisories(const Installation& installation);

}  // namespace weir
