#pragma once

#include <string>
#include <utility>
#include <vector>

namespace weir {

// What makes the usual clients trust weir's CA: some files, and the variables that point at them.
struct ClientTrust {
  using Pairs = std::vector<std::pair<std::string, std::string>>;

  // `own_roots` are trusted beside the system's. Clients will find the files in `folder`.
  // With `inspects_all_tls`, they are known to meet no certificate but weir's.
  ClientTrust(const std::string& own_roots, const std::string& folder,
              bool inspects_all_tls = false);

  Pairs files;  // path and contents
  Pairs variables;
  // For JAVA_TOOL_OPTIONS, which may hold other options already.
  std::string java_options;
};

}  // namespace weir
