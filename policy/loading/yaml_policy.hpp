#pragma once

#include <string>
#include <vector>

#include "policy/policy.hpp"
#include "policy/presets/expand.hpp"

namespace weir {

struct Include {
  std::string path;
  size_t line;
};

// Adds one file to the draft, and gives the files that it includes. Throws LineError.
std::vector<Include> read_yaml_policy(const std::string& file, const std::string& text,
                                      const FoundUrls& found, PolicyDraft& draft);

// Throws InputError.
void set_agent(std::string_view name, PolicyDraft& draft);

// NAME[=URL], as an item of allow:.
std::string preset_as_item(std::string_view flag);

// An allow rule from the command line: the short form, or an item of allow: in braces.
// Throws InputError.
void add_typed_rule(std::string_view text, const std::string& name, const FoundUrls& found,
                    PolicyDraft& draft);

}  // namespace weir
