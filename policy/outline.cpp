#include "policy/outline.hpp"

#include <filesystem>

#include "base/digest.hpp"
#include "policy/loading/source.hpp"

namespace weir {
namespace {

std::string digest_of(const PolicySource& source, const PolicyOutline& outline) {
  Digest digest;
  const auto add = [&](std::string_view label, std::string_view text) {
    if (text.empty()) return;
    digest.add(std::string(label) + " " + std::to_string(text.size()) + "\n");
    digest.add(text);
  };
  add("file", source.file_text);
  for (const auto& [name, file] : source.includes) add("include", file.text);
  for (const std::string& rule : outline.rules) add("allow", rule);
  for (const std::string& preset : outline.presets) add("preset", preset);
  for (const std::string& secret : outline.secrets) add("secret", secret);
  for (const auto& [preset, urls] : source.found_urls) add(preset, join(urls, " "));
  add("agent", outline.agent);
  add("min-age", outline.min_age);
  add("report-only", outline.report_only ? "true" : "");
  add("ask", outline.asks ? "true" : "");
  return "sha256:" + digest.hex();
}

}  // namespace

PolicyOutline outline_of(const PolicySource& source) {
  PolicyOutline outline;
  if (!source.file_name.empty())
    outline.file = (std::filesystem::path(source.folder) / source.file_name).lexically_normal();
  outline.agent = source.agent;
  outline.min_age = source.min_age;
  outline.rules = source.allow_flags;
  for (const std::string& preset : source.preset_flags) {
    const auto found = source.found_urls.find(preset);
    if (found == source.found_urls.end()) {
      outline.presets.push_back(preset);
      continue;
    }
    for (const std::string& url : found->second)
      outline.presets.emplace_back(preset).append("=").append(url);
  }
  outline.secrets = source.secret_flags;
  outline.report_only = source.report_only;
  outline.asks = source.ask_seconds != 0;
  outline.digest = digest_of(source, outline);
  return outline;
}

}  // namespace weir
