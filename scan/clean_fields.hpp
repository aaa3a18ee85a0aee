#pragma once

#include "http/message.hpp"
#include "scan/detector_set.hpp"

namespace weir {

// The header fields of a connection's last request in which nothing was found. A client repeats
// nearly all of them, and to scan them again would take longer than all the rest of a request.
class CleanFields {
 public:
  // Those of the fields that are not known to be clean under these detectors.
  Fields unknown_of(const Fields& fields, const DetectorSet& detector_set) const;
  // Forgets the earlier ones. Past a limit, it leaves some out.
  void remember(const Fields& fields, const Fields& but, const DetectorSet& detector_set);

 private:
  uint64_t serial_ = 0;
  Fields fields_;
};

}  // namespace weir
