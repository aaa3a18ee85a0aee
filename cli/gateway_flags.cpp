#include "cli/gateway_flags.hpp"

#include <algorithm>

#include "certs/roots.hpp"
#include "certs/signing_key.hpp"
#include "clients/control.hpp"
#include "docker/machine_settings.hpp"

namespace weir {

GatewaySettings GatewayFlags::settings() const {
  GatewaySettings settings;
  settings.resolver = upstream.resolver();
  settings.parent_proxy = upstream.parent_url();
  settings.parent_exclusions = upstream.parent_exclusions();
  settings.threads = upstream.threads();
  settings.limit_flags = recording.words();
  std::ranges::copy(share.words(), std::back_inserter(settings.limit_flags));
  settings.admin = recording.admin();
  const PolicyFlags::Loaded above = ceiling.load();
  settings.ceiling = above.source.is_ceiling ? encode(above.source) : "";
  settings.extra_roots = upstream.extra_roots();
  return settings;
}

GatewayOptions GatewayFlags::options(const StateFlag& state, const std::string& log_path) const {
  GatewayOptions options;
  options.resolver = upstream.resolver();
  options.threads = upstream.threads();
  options.parent = upstream.parent();
  options.hosts_file = "/etc/hosts";
  options.advisories_folder = state.advisories();
  options.admin = recording.admin();
  options.log = recording.log();
  options.share = share.limits();
  options.ceiling = ceiling.load().policy;
  options.upstream_roots = upstream.extra_roots() + system_roots();
  if (log_path.empty()) state.create();
  options.authority = state.authority();
  options.log.path = log_path.empty() ? state.default_log().string() : log_path;
  options.log.second_path =
      MachineSettings::read().second_log_for(state.folder(), options.log.path);
  options.log.key =
      open_signing_key(state.folder() / kSigningKeyFile, options.log.path, has_signed_records);
  return options;
}

}  // namespace weir
