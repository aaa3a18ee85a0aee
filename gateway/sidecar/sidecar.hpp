#pragma once

#include <filesystem>

#include "base/host.hpp"

namespace weir {

struct SidecarOptions {
  Endpoint gateway;
  Host gateway_name;
  std::string roots;  // PEM
  std::filesystem::path token_file;
  // The names behind its synthetic addresses, which must outlast a restart. May be empty.
  std::filesystem::path names_file;
  Network synthetic_range;
  Endpoint capture;
  Endpoint resolver;
};

// Carries what a pod's filter has redirected to the gateway, until SIGINT or SIGTERM. It judges
// nothing itself.
void run_sidecar(const SidecarOptions& options);

}  // namespace weir
