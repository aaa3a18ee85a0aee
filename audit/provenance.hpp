#pragma once

#include <map>
#include <string>
#include <vector>

namespace weir {

class DetectorSet;

// Who started a sandbox, where, and with what. It is the launcher's word.
struct Provenance {
  std::string user{};
  std::string machine{};
  std::vector<std::string> arguments{};
  std::vector<std::string> mounts{};  // as SOURCE:TARGET, with :ro where that holds
  std::map<std::string, std::string> labels{};
};

// The same, with whatever holds a secret redacted, and cut to a size that a record can take.
Provenance fit_for_the_log(Provenance provenance, const DetectorSet& detector_set);
std::vector<std::string> fit_for_the_log(std::vector<std::string> texts,
                                         const DetectorSet& detector_set);

}  // namespace weir
