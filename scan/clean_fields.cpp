#include "scan/clean_fields.hpp"

namespace weir {
namespace {

constexpr size_t kMaxCleanFields = 32;
constexpr size_t kMaxCleanBytes = 2048;

// In the very same spelling, since letter case matters to a scan.
bool has_field(const Fields& fields, Fields::Field wanted) {
  for (const auto [name, value] : fields) {  // NOLINT(readability-use-anyofallof): no range.
    if (name == wanted.name && value == wanted.value) return true;
  }
  return false;
}

bool is_too_short(Fields::Field field, const DetectorSet& detector_set) {
  return std::max(field.name.size(), field.value.size()) < detector_set.shortest();
}

}  // namespace

bool CleanFields::includes(Fields::Field field, const DetectorSet& detector_set) const {
  return is_too_short(field, detector_set) ||
         (serial_ == detector_set.serial() && has_field(fields_, field));
}

void CleanFields::remember(const Fields& fields, const Fields& but,
                           const DetectorSet& detector_set) {
  serial_ = detector_set.serial();
  fields_.clear();
  size_t room = kMaxCleanBytes;
  for (const Fields::Field field : fields) {
    if (fields_.size() == kMaxCleanFields) return;
    const size_t size = field.name.size() + field.value.size();
    if (size > room || is_too_short(field, detector_set) || has_field(but, field)) continue;
    fields_.add(field.name, field.value);
    room -= size;
  }
}

}  // namespace weir
