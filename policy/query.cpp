#include "policy/query.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace weir {
namespace {

bool meets(const QueryCondition& condition, std::string_view parameter) {
  const std::string_view name = take_until(parameter, '=');
  return form_decoded(name) == condition.name && form_decoded(parameter) == condition.value;
}

std::string name_of(std::string_view parameter) { return form_decoded(take_until(parameter, '=')); }

// Some servers ignore the case of names, and some read "name[]" as "name".
bool may_set(std::string_view wanted, std::string_view name) {
  return name.size() >= wanted.size() &&
         (equals_ignoring_case(name, wanted) ||
          equals_ignoring_case(trim(name.substr(0, name.find('['))), wanted));
}

template <class Predicate>
size_t count_parameters(std::string_view query, std::string_view separators, Predicate predicate) {
  size_t count = 0;
  while (!query.empty()) {
    const size_t end = std::min(query.find_first_of(separators), query.size());
    if (predicate(query.substr(0, end))) ++count;
    query.remove_prefix(std::min(end + 1, query.size()));
  }
  return count;
}

}  // namespace

std::string form_decoded(std::string_view text) {
  std::string spaced(text);
  std::ranges::replace(spaced, '+', ' ');
  return percent_decoded(spaced);
}

bool holds_in_every_reading(const QueryCondition& condition, std::string_view query) {
  const auto exact = [&](std::string_view parameter) { return meets(condition, parameter); };
  const auto named = [&](std::string_view parameter) {
    return may_set(condition.name, name_of(parameter));
  };
  return count_parameters(query, "&", exact) == 1 && count_parameters(query, "&;", named) == 1;
}

std::vector<QueryValue> values_of_each(std::span<const std::string_view> names,
                                       std::string_view query) {
  std::vector<QueryValue> values;
  const auto collect = [&](std::string_view parameter) {
    const std::string sent = name_of(parameter);
    take_until(parameter, '=');
    for (const std::string_view name : names) {
      if (!may_set(name, sent)) continue;
      values.push_back({name, form_decoded(parameter)});
      values.push_back({name, percent_decoded(parameter)});
    }
    return false;
  };
  count_parameters(query, "&", collect);
  if (query.find(';') != std::string_view::npos) count_parameters(query, "&;", collect);
  return values;
}

std::vector<std::string> values_in_some_reading(std::string_view name, std::string_view query) {
  std::vector<std::string> values;
  for (QueryValue& each : values_of_each({&name, 1}, query))
    values.push_back(std::move(each.value));
  return values;
}

bool holds_in_some_reading(const QueryCondition& condition, std::string_view query) {
  return std::ranges::count(values_in_some_reading(condition.name, query), condition.value) > 0;
}

std::string masked_query(std::string_view query, std::span<const QueryCondition> shown) {
  std::string out;
  while (!query.empty()) {
    const std::string_view parameter = take_until(query, '&');
    const size_t equals = parameter.find('=');
    if (std::ranges::any_of(shown, [&](const auto& c) { return meets(c, parameter); })) {
      out += parameter;
    } else if (!parameter.empty()) {
      // A bare token has no name to keep, and padded base64 only looks as if it had one.
      const bool named = equals != std::string_view::npos &&
                         parameter.find_first_not_of('=', equals) != std::string_view::npos;
      if (named) out += parameter.substr(0, equals + 1);
      out += '*';
    }
    if (!query.empty()) out += '&';
  }
  return out;
}

}  // namespace weir
