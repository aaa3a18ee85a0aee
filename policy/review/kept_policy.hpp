#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "policy/outline.hpp"

namespace weir {

// What the runs of a draft were started with. The task needed it too, though nothing was refused.
struct KeptPolicy {
  void add(const PolicyOutline& outline);
  // All but its allow rules, as the top of a YAML policy.
  std::string text() const;

  std::set<std::string> files;
  // Of runs that were no trials. Their owner may have such a file include the draft.
  std::set<std::string> enforced_files;
  std::set<std::string> agents;
  std::set<std::string> min_ages;
  std::map<std::string, std::set<std::string>> secrets;  // with their hosts
  std::vector<std::string> items;                        // of allow:
};

}  // namespace weir
