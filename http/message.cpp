#include "http/message.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "base/text.hpp"

namespace weir {

void Fields::add(std::string_view name, std::string_view value) {
  if (entries_.capacity() == 0) {
    entries_.reserve(16);
    text_.reserve(400);
  }
  entries_.push_back({static_cast<uint32_t>(text_.size()), static_cast<uint32_t>(name.size()),
                      static_cast<uint32_t>(value.size())});
  text_.append(name).append(value);
}

void Fields::clear() {
  text_.clear();
  entries_.clear();
}

void Fields::remove(std::string_view name) {
  remove_if([&](const Field& field) { return equals_ignoring_case(field.name, name); });
}

void Fields::remove_hop_by_hop() {
  static constexpr std::array<std::string_view, 9> kAlways = {
      "connection",          "proxy-connection",   "keep-alive",
      "proxy-authorization", "proxy-authenticate", "te",
      "transfer-encoding",   "content-length",     "upgrade"};
  // Sorted, since one field can name thousands.
  const auto is_before = [](std::string_view a, std::string_view b) {
    const auto lower = [](char c) { return to_lower(c); };
    return std::ranges::lexicographical_compare(a, b, {}, lower, lower);
  };
  std::set<std::string_view, decltype(is_before)> named(is_before);
  for (auto [name, value] : *this) {
    if (!equals_ignoring_case(name, "connection")) continue;
    while (!value.empty()) {
      const std::string_view token = trim(take_until(value, ','));
      if (!token.empty() && !equals_ignoring_case(token, "keep-alive")) named.insert(token);
    }
  }
  std::erase_if(entries_, [&](const Entry& entry) {
    const std::string_view name = field_of(entry).name;
    const auto is_this = [&](std::string_view other) { return equals_ignoring_case(name, other); };
    return std::ranges::any_of(kAlways, is_this) || named.contains(name);
  });
}

std::optional<std::string_view> Fields::find(std::string_view name) const {
  for (const Field field : *this) {
    if (equals_ignoring_case(field.name, name)) return field.value;
  }
  return std::nullopt;
}

size_t Fields::count(std::string_view name) const {
  return static_cast<size_t>(std::ranges::count_if(
      entries_, [&](const Entry& e) { return equals_ignoring_case(field_of(e).name, name); }));
}

bool Fields::lists(std::string_view name, std::string_view token) const {
  for (Field field : *this) {
    if (!equals_ignoring_case(field.name, name)) continue;
    while (!field.value.empty()) {
      if (equals_ignoring_case(trim(take_until(field.value, ',')), token)) return true;
    }
  }
  return false;
}

size_t Fields::bytes() const {
  size_t total = 0;
  for (const Entry& entry : entries_) total += size_t{entry.name_size} + entry.value_size + 4;
  return total;
}

void remove_from_trailers(Fields& trailers) {
  trailers.remove_hop_by_hop();
  trailers.remove("host");
}

}  // namespace weir
