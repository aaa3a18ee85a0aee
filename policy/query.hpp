#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weir {

struct QueryValue {
  std::string_view name;  // as it was asked for
  std::string value;
};

struct QueryCondition {
  std::string name;
  std::string value;
};

// With its escapes undone, and a space for each plus sign.
std::string form_decoded(std::string_view text);

// For allow rules: the parameter is there once, with this value, however a server splits the query.
bool holds_in_every_reading(const QueryCondition& condition, std::string_view query);

// Every value that some server could read for the parameter.
std::vector<std::string> values_in_some_reading(std::string_view name, std::string_view query);
// The same for many parameters, in one pass.
std::vector<QueryValue> values_of_each(std::span<const std::string_view> names,
                                       std::string_view query);

// For deny rules: some server could read this value for the parameter.
bool holds_in_some_reading(const QueryCondition& condition, std::string_view query);

// The query for the log: every value is "*", but for those that meet one of `shown`.
std::string masked_query(std::string_view query, std::span<const QueryCondition> shown);

}  // namespace weir
