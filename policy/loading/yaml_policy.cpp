#include "policy/loading/yaml_policy.hpp"

#include "policy/loading/secrets.hpp"
#include "policy/loading/source_text.hpp"
#include "policy/loading/yaml_packages.hpp"
#include "policy/loading/yaml_rule.hpp"
#include "policy/question.hpp"

namespace weir {
namespace {

using Kind = YamlNode::Kind;

void add_item(const YamlNode& item, Action action, const std::string& place, const FoundUrls& found,
              PolicyDraft& draft) {
  if (item.kind == Kind::scalar && is_purl(trim(item.text))) {
    add_package_rule(item.text, action, place, draft.packages);
    return;
  }
  if (!names_preset(item)) {
    draft.rules.push_back(item.kind == Kind::map ? read_long_rule(item, action)
                                                 : parse_rule(text_of(item, "a rule"), action));
    draft.rules.back().name = place;
    return;
  }
  if (action == Action::deny) throw InputError("a preset allows, so it belongs under allow:");
  PresetUse use = read_preset_use(item);
  use.rule_name = place + " (preset " + to_lower(use.preset) + ")";
  add_preset(use, found, draft);
}

// If one file won, a reader of the other would be misled.
void merge_settings(const YamlFields& fields, const std::string& file, PolicyDraft& draft) {
  const auto merge = [&](const std::string& key, auto& into, const auto& value) {
    if (!value) return;
    const size_t line = fields.find(key)->line;
    if (into && into != value) {
      throw LineError(line, key + ": holds for the whole policy, and " + draft.setting_places[key] +
                                " sets it differently; keep one, or move one onto its rules");
    }
    into = value;
    draft.setting_places[key] = place_in(file, line);
  };
  const Settings settings = read_settings(fields);
  merge("inspect", draft.settings.inspect, settings.inspect);
  merge("private_networks", draft.settings.private_networks, settings.private_networks);
  merge("scan", draft.settings.scan, settings.scan);
  merge("upload_budget", draft.settings.upload_budget, settings.upload_budget);
  merge("name_budget", draft.settings.name_budget, settings.name_budget);
  if (const YamlNode* node = fields.find("log_query")) {
    merge("log_query", draft.log_query, std::optional(truth_of(*node, "log_query:")));
  }
  if (const YamlNode* node = fields.find("on_alert")) {
    const std::string response = to_lower(text_of(*node, "on_alert:"));
    if (response != "log" && response != "quarantine")
      throw LineError(node->line, "on_alert: must be log or quarantine, not " + quote(response));
    merge("on_alert", draft.quarantines_on_alert, std::optional(response == "quarantine"));
  }
}

PolicyTest read_test(const YamlNode& node, const std::string& file) {
  const std::string form =
      "a test is written - allow: GET https://example.com/ or - deny: with the same";
  if (node.kind != Kind::map || node.children.size() != 2) throw InputError(form);
  const YamlFields fields(node, {"allow", "deny"});
  PolicyTest test{place_in(file, node.line), fields.find("allow") != nullptr};
  std::string_view text = text_of(*node.children[1], "a test");
  if (text.find(' ') != std::string_view::npos)
    test.question.method = read_method(take_until(text, ' '));
  test.question.target = trim(text);
  // A deny test of what nobody could ask for would pass for ever.
  if (!is_askable(test.question))
    throw InputError(quote(text) + " is not a URL, host:port or host; " + form);
  return test;
}

}  // namespace

std::vector<Include> read_yaml_policy(const std::string& file, const std::string& text,
                                      const FoundUrls& found, PolicyDraft& draft) {
  const YamlNode::Ref root = parse_yaml(text);
  if (root->kind == Kind::empty) return {};
  if (root->kind != Kind::map) {
    throw LineError(root->line, "rules in YAML stand under allow: or deny:; add that line above");
  }
  const YamlFields fields(
      *root, {"allow", "deny", "inspect", "private_networks", "log_query", "include", "secrets",
              "tests", "scan", "upload_budget", "name_budget", "scan_patterns", "scan_exceptions",
              "agent", "packages", "on_alert"});
  if (const YamlNode* agent = fields.find("agent"))
    at_line(agent->line, [&] { set_agent(text_of(*agent, "agent:"), draft); });
  merge_settings(fields, file, draft);
  read_secrets_and_patterns(fields, file, draft);
  read_packages(fields, file, draft.packages);
  for (const Action action : {Action::allow, Action::deny}) {
    for_each_item(fields, action == Action::allow ? "allow" : "deny", [&](const YamlNode& item) {
      add_item(item, action, place_in(file, item.line), found, draft);
    });
  }
  for_each_item(fields, "tests",
                [&](const YamlNode& item) { draft.tests.push_back(read_test(item, file)); });
  std::vector<Include> includes;
  for_each_item(fields, "include", [&](const YamlNode& item) {
    includes.push_back({std::string(text_of(item, "include:")), item.line});
  });
  return includes;
}

void set_agent(std::string_view name, PolicyDraft& draft) {
  const std::string agent = load_profile(name).name;
  if (!draft.agent.empty() && draft.agent != agent)
    throw InputError("a sandbox has one agent, and the policy already names " + draft.agent);
  draft.agent = agent;
}

std::string preset_as_item(std::string_view flag) {
  const bool has_url = flag.find('=') != std::string_view::npos;
  const std::string name = yaml_text(to_lower(trim(take_until(flag, '='))));
  return "{preset: " + name + (has_url ? ", url: " + yaml_text(trim(flag)) : "") + "}";
}

void add_typed_rule(std::string_view text, const std::string& name, const FoundUrls& found,
                    PolicyDraft& draft) {
  const std::string clean = clean_text(text);
  YamlNode word{.kind = Kind::scalar, .text = clean, .children = {}};
  add_item(trim(clean).starts_with('{') ? *parse_yaml(clean) : word, Action::allow, name, found,
           draft);
}

}  // namespace weir
