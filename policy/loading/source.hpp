#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "policy/presets/expand.hpp"

namespace weir {

struct IncludedFile {
  std::string identity;  // the same however the file is named
  std::string text;
};

// A rule that `weir allow` added to a running sandbox.
struct Grant {
  std::string rule;
  std::string user;
  int64_t ends_at = 0;  // in milliseconds of Unix time; 0 for never
};

// Everything that a policy is made from. It travels from the launcher to the gateway, which has no
// access to the user's files.
struct PolicySource {
  std::string file_name{};  // empty when there is no file
  std::string file_text{};
  std::vector<std::string> allow_flags{};
  std::vector<std::string> preset_flags{};
  FoundUrls found_urls{};
  std::vector<std::string> secret_flags{};
  std::map<std::string, std::string> secret_values{};  // by where each comes from
  std::string folder{};                                // that relative names start from
  std::map<std::string, IncludedFile> includes{};
  bool report_only = false;
  bool is_ceiling = false;
  std::vector<Grant> grants{};
  std::vector<std::string> revoked{};  // as Rule::text() gives them
  std::string agent{};                 // from --agent
  std::string min_age{};               // from --min-age
  bool stores_login = false;           // only for the sandbox of `weir agent login`
  uint64_t ask_seconds = 0;            // from --ask
};

}  // namespace weir
