#pragma once

#include <string_view>

namespace weir {

// A sidecar opens each connection with a CONNECT that has this field. The gateway answers 200 once
// it knows the pod, and then takes what follows as if it had captured it.
inline constexpr std::string_view kSidecarField = "Weir-Sidecar";
inline constexpr std::string_view kCarriesConnection = "tcp";
inline constexpr std::string_view kCarriesQueries = "dns";

}  // namespace weir
