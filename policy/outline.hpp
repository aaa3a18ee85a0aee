#pragma once

#include <string>
#include <vector>

namespace weir {

struct PolicySource;

// What the log says of a policy: enough to tell two apart, and to name its parts again.
struct PolicyOutline {
  std::string digest;  // of its files and flags; not of grants, file names or the secrets' values
  std::string file;    // absolute
  // The flags, as typed. A preset has the address that was found for it.
  std::string agent;
  std::string min_age;
  std::vector<std::string> rules;
  std::vector<std::string> presets;
  std::vector<std::string> secrets;
  bool report_only = false;
  bool asks = false;
};

PolicyOutline outline_of(const PolicySource& source);

}  // namespace weir
