#include "policy/review/kept_policy.hpp"

#include <algorithm>

#include "policy/loading/yaml_policy.hpp"

namespace weir {
namespace {

std::string listed(const std::set<std::string>& texts) {
  std::vector<std::string> items;
  items.reserve(texts.size());
  for (const std::string& text : texts) items.push_back(yaml_text(printable(text)));
  return join(items, ", ");
}

// A policy has room for one value. Where the runs differ, the choice is the reader's.
std::string one_of(const std::set<std::string>& values, const std::string& before,
                   const std::string& after) {
  if (values.empty()) return {};
  return (values.size() > 1 ? "# The runs differ in this, so keep one: " : "") + before +
         listed(values) + after + "\n";
}

}  // namespace

void KeptPolicy::add(const PolicyOutline& outline) {
  if (!outline.file.empty())
    (outline.report_only || outline.asks ? files : enforced_files).insert(outline.file);
  if (!outline.agent.empty()) agents.insert(outline.agent);
  if (!outline.min_age.empty()) min_ages.insert(outline.min_age);
  for (std::string_view hosts : outline.secrets) {
    if (hosts.starts_with('[')) continue;  // redacted
    std::set<std::string>& known = secrets[std::string(take_until(hosts, '='))];
    for (const std::string_view host : split(hosts, ',')) known.emplace(trim(host));
    known.erase("");
  }
  for (const std::string& preset : outline.presets) items.push_back(preset_as_item(preset));
  for (const std::string& rule : outline.rules)
    items.push_back(trim(rule).starts_with('{') ? std::string(trim(rule)) : yaml_text(trim(rule)));
}

std::string KeptPolicy::text() const {
  std::string text = one_of(files, "include: [", "]") + one_of(agents, "agent: ", "") +
                     one_of(min_ages, "packages: {min_age: ", "}");
  if (!enforced_files.empty())
    text.insert(0, "# These rules are in addition to " + listed(enforced_files) + ".\n");
  if (!secrets.empty()) text += "secrets:\n";
  for (const auto& [name, hosts] : secrets)
    text += "  - {name: " + yaml_text(printable(name)) +
            (hosts.empty() ? "" : ", hosts: [" + listed(hosts) + "]") + "}\n";
  return text;
}

}  // namespace weir
