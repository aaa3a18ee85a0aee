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

}  // namespace

Fields CleanFields::unknown_of(const Fields& fields, const DetectorSet& detector_set) const {
  if (serial_ != detector_set.serial()) return fields;
  Fields unknown;
  for (const Fields::Field field : fields) {
    if (!has_field(fields_, field)) unknown.add(field.name, field.value);
  }
  return unknown;
}

void CleanFields::remember(const Fields& fields, const Fields& but,
                           const DetectorSet& detector_set) {
  serial_ = detector_set.serial();
  fields_.clear();
  size_t room = kMaxCleanBytes;
  for (const Fields::Field field : fields) {
    if (fields_.size() == kMaxCleanFields) return;
    const size_t size = field.name.size() + field.value.size();
    if (size > room || has_field(but, field)) continue;
    fields_.add(field.name, field.value);
    room -= size;
  }
}

}  // namespace weir
