#pragma once

#include "http/message.hpp"
#include "scan/detector_set.hpp"

namespace weir {

// The header fields of a connection's last request in which nothing was found, each by itself. A
// client repeats nearly all of them, and a scan would take longer than all the rest of a request.
class CleanFields {
 public:
  // Whether a scan with these detectors is known to find nothing in it.
  bool includes(Fields::Field field, const DetectorSet& detector_set) const;
  // Forgets the earlier ones. Past a limit, it leaves some out.
  void remember(const Fields& fields, const Fields& but, const DetectorSet& detector_set);

 private:
  uint64_t serial_ = 0;
  Fields fields_;
};

}  // namespace weir
