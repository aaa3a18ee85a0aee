#include "proxy/filters/paging.hpp"

#include <algorithm>

#include "proxy/forwarding.hpp"

namespace weir {

bool PagingFilter::is_called_for(const RequestContext& context, const ResponseHead& head) {
  const auto is_narrowed = [](const Rule* rule) {
    return rule->names_repos && rule->preset == "github";
  };
  return context.verdict().in_any_policy([&](const RuleList& rules) {
    return std::ranges::any_of(rules, is_narrowed);
  }) && head.fields.find("link");
}

Step PagingFilter::on_response_head(RequestContext& /*context*/, ResponseHead& head) {
  static const Pattern kByName("/repos/[^/]+/[^/]+");
  static const Pattern kByNumber("/repositories/[0-9]+");
  const auto name = kByName.search(request_.facts.path, 0);
  if (!name) return Continue();
  Fields fields;
  for (const auto [field, value] : head.fields) {
    const auto number = is_named(field, "link") ? kByNumber.search(value, 0) : std::nullopt;
    fields.add(field, number ? replaced_everywhere(value, *number, *name) : value);
  }
  head.fields = std::move(fields);
  return Continue();
}

}  // namespace weir
