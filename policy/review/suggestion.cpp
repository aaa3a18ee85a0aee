#include "policy/review/suggestion.hpp"

#include <algorithm>
#include <array>

#include "policy/bodies/advice.hpp"
#include "policy/bodies/git_push.hpp"
#include "policy/decision.hpp"
#include "policy/loading/load.hpp"
#include "policy/presets/preset.hpp"
#include "policy/review/known_hosts.hpp"

namespace weir {
namespace {

constexpr size_t kMaxMirrors = 256;
constexpr size_t kMaxRepositories = 256;
constexpr std::string_view kGithub = "preset: github";
constexpr std::string_view kRead = "GET";
constexpr std::string_view kWebSocket = "*";
constexpr std::string_view kTooWide = "# too wide without paths: ";

struct Tool {
  std::string_view user_agent;
  std::string_view preset;
};
constexpr auto kTools = std::to_array<Tool>({{"npm/", "npm"},
                                             {"pnpm/", "npm"},
                                             {"yarn/", "npm"},
                                             {"pip/", "pypi"},
                                             {"uv/", "pypi"},
                                             {"Debian APT-", "apt"},
                                             {"conda/", "conda"},
                                             {"mamba/", "conda"},
                                             {"Apache-Maven/", "maven"},
                                             {"Gradle/", "maven"},
                                             {"cargo", "crates"},
                                             {"git/", "git"}});

// Null if it does not load, which a sandbox's path or branch can bring about.
std::shared_ptr<const Policy> policy_of(const std::string& entry) {
  try {
    return load_policy({.allow_flags = {entry}});
  } catch (const InputError&) {
    return nullptr;
  }
}

bool is_an_item(const std::string& item) {
  try {
    return load_policy({.file_text = "allow:\n  - " + item + "\n"}) != nullptr;
  } catch (const InputError&) {
    return false;
  }
}

bool covers(const Policy& policy, const Sighting& sighting, const Destination& to) {
  if (sighting.method.empty()) {
    return !is_shared_by_path(to.host.text()) &&
           decide(policy, to.port == 0 ? Target::lookup(to.host) : Target::connection(to))
               .allowed();
  }
  // The log masks the value. If it was a push's, the POST that follows gets a rule of its own.
  const std::string query =
      sighting.query == "service=*" ? "service=git-upload-pack" : sighting.query;
  return decide(policy, Target::of(to, {sighting.method, sighting.path, query, false,
                                        sighting.is_websocket}))
      .allowed();
}

// OWNER/NAME; empty where the URL names none.
std::string repository_in(const Sighting& sighting) {
  std::string_view path = sighting.path;
  take_until(path, '/');
  if (sighting.host == "api.github.com" && take_until(path, '/') != "repos") return {};
  const std::string_view owner = take_until(path, '/');
  std::string_view name = take_until(path, '/');
  if (name.ends_with(".git")) name.remove_suffix(4);
  const std::string repository = to_lower(owner) + "/" + to_lower(name);
  return repository.find('*') == std::string::npos ? repository : "";
}

std::string github_for(const std::vector<std::string>& repositories) {
  return "{" + std::string(kGithub) + ", repos: [" + join(repositories, ", ") + "]}";
}

}  // namespace

Suggestion::Suggestion() {
  for (const std::string_view name : preset_names()) {
    if (name == "web" || load_preset(name).built_in.empty()) continue;
    presets_.push_back(
        {"preset: " + std::string(name), load_policy({.preset_flags = {std::string(name)}})});
  }
}

const Suggestion::Candidate* Suggestion::mirror_for(const Sighting& sighting,
                                                    const Destination& to) {
  const auto* tool = std::ranges::find_if(
      kTools, [&](const Tool& t) { return sighting.user_agent.starts_with(t.user_agent); });
  if (tool == kTools.end() || sighting.method.empty()) return nullptr;
  const bool is_secure = sighting.scheme == "https";
  std::string url = (is_secure ? "https://" : "http://") +
                    (to.port == (is_secure ? 443 : 80) ? to.host.url_text() : to.text());
  std::string folder = "/";
  if (tool->preset == "git") {
    folder = sighting.path.substr(
        0, std::min(sighting.path.rfind("/info/refs"), sighting.path.rfind("/git-upload-pack")));
    if (folder == sighting.path || !PathPattern::for_just(folder)) return nullptr;
  }
  const std::string entry =
      "{preset: " + std::string(tool->preset) + ", url: " + yaml_text(url + folder) + "}";
  if (!mirrors_.contains(entry) && mirrors_.size() < kMaxMirrors &&
      !is_shared_by_path(to.host.text())) {
    if (auto policy = policy_of(entry)) mirrors_[entry] = {entry, std::move(policy)};
  }
  const auto found = mirrors_.find(entry);
  return found != mirrors_.end() && covers(*found->second.policy, sighting, to) ? &found->second
                                                                                : nullptr;
}

const Suggestion::Candidate* Suggestion::preset_for(const Sighting& sighting,
                                                    const Destination& to) {
  const auto found = std::ranges::find_if(
      presets_, [&](const Candidate& c) { return covers(*c.policy, sighting, to); });
  if (found == presets_.end()) return mirror_for(sighting, to);
  return found->entry != kGithub || is_within_a_repository(sighting, to) ? &*found : nullptr;
}

// Whether the github preset still covers it once that is narrowed.
bool Suggestion::is_within_a_repository(const Sighting& sighting, const Destination& to) {
  // Some URLs name no repository, and pass under any.
  static const auto kOfAnother = policy_of(github_for({"_/_"}));
  if (covers(*kOfAnother, sighting, to)) return true;
  const std::string repository = repository_in(sighting);
  const auto known = repositories_.find(repository);
  const auto policy =
      known != repositories_.end() ? known->second : policy_of(github_for({yaml_text(repository)}));
  if (!policy || !covers(*policy, sighting, to)) return false;
  if (repositories_.size() < kMaxRepositories) repositories_.emplace(repository, policy);
  return repositories_.contains(repository);
}

std::string Suggestion::narrowed(const std::string& entry) const {
  if (entry != kGithub) return entry;
  std::vector<std::string> names;
  names.reserve(repositories_.size());
  for (const auto& [name, policy] : repositories_) names.push_back(yaml_text(name));
  return github_for(names);
}

void Suggestion::add(const Sighting& sighting) {
  auto host = Host::parse(sighting.host);
  if (!host) host = Host::parse("[" + sighting.host + "]");
  if (!host || (host->address() && (is_always_closed(*host->address()) || sighting.port == 0)))
    return;
  const auto is_upper = [](char c) { return c >= 'A' && c <= 'Z'; };
  if (!std::ranges::all_of(sighting.method, is_upper) || sighting.method == "ALL" ||
      sighting.method == "ANY" || sighting.path == kRedacted) {
    return;
  }

  Place& place = hosts_[host->text()][sighting.port];
  if (is_for_a_push(sighting.path)) {
    auto& branches =
        place.branches_by_repository[std::string(pushed_repository(sighting.path).value_or(""))];
    for (const std::string& ref : sighting.pushed_refs) {
      if (ref.starts_with(kBranchPrefix) && is_plain_text(ref)) branches.insert(ref);
    }
  } else if (const Candidate* preset = preset_for(sighting, {*host, sighting.port})) {
    place.presets.insert(preset->entry);
  } else if (sighting.method.empty()) {
    place.was_connected_to = true;
  } else {
    std::string method = sighting.method == "HEAD" ? std::string(kRead) : sighting.method;
    if (sighting.is_websocket) method = kWebSocket;
    // On shared hosting, the first segments say whose it is. GitHub's API has one before them.
    const size_t fixed =
        is_shared_by_path(host->text()) || host->text() == "api.github.com" ? 3 : 1;
    place.paths_by_method.try_emplace(method, fixed, method == kRead)
        .first->second.add(sighting.path);
  }
}

void Suggestion::distrust(const std::string& host) { distrusted_.insert(host); }

bool Suggestion::is_distrusted(const std::string& host) const {
  // Where the name itself held the secret, only its domain is known.
  for (size_t dot = host.find('.'); dot != std::string::npos; dot = host.find('.', dot + 1)) {
    if (distrusted_.contains(std::string(kRedacted) + host.substr(dot))) return true;
  }
  return distrusted_.contains(host) || distrusted_.contains(std::string(kRedacted) + "." + host);
}

bool Suggestion::reopens_a_distrusted_host(const std::string& entry) const {
  const auto preset = std::ranges::find(presets_, entry, &Candidate::entry);
  return preset != presets_.end() && std::ranges::any_of(distrusted_, [&](const std::string& name) {
           const auto host = Host::parse_name(name);
           return host && decide(*preset->policy, Target::lookup(*host)).allowed();
         });
}

std::vector<std::string> Suggestion::rules_for(const std::string& host, uint16_t port,
                                               const Place& place) {
  std::vector<std::string> rules(place.presets.begin(), place.presets.end());
  Rule rule = parse_rule(host, Action::allow);
  if (port != 0) rule.ports = {port};
  for (const auto& [method, paths] : place.paths_by_method) {
    rule.methods = {method};
    if (method == kRead) rule.methods.emplace_back("HEAD");
    rule.websocket = method == kWebSocket;
    if (rule.websocket) rule.methods = {"GET"};
    rule.paths = paths.patterns();
    const bool too_wide = rule.paths.empty() && (method != kRead || is_shared_by_path(host));
    std::string comment = method == kRead ? "" : "  # open to uploads";
    if (method == "POST" && std::ranges::any_of(rule.paths, is_graphql_path, &PathPattern::text))
      comment += ", and without graphql: to every mutation";
    rules.push_back(too_wide ? std::string(kTooWide) + rule.text() : rule.text() + comment);
  }
  for (const auto& [repository, refs] : place.branches_by_repository) {
    const std::string entry = rule_for_push({*rule.host.sample(), port}, repository,
                                            std::vector(refs.begin(), refs.end()));
    rules.push_back(!repository.empty() && policy_of(entry)
                        ? entry + "  # open to uploads, also to repositories below that path"
                        : "# a push to " + host + " needs the git preset, with url: and push:");
  }
  if (!rules.empty() || !place.was_connected_to) return rules;
  constexpr uint16_t kSshPort = 22;
  rule.raw_tcp = port == kSshPort;
  if (rule.raw_tcp) return {rule.text() + "  # unopened, so open to uploads"};
  rule.methods = {"GET", "HEAD"};
  return {is_shared_by_path(host) ? std::string(kTooWide) + rule.text()
                                  : rule.text() + "  # no request was seen"};
}

std::vector<std::string> Suggestion::all_rules(const KeptPolicy& kept) const {
  std::vector<std::string> all;
  for (const std::string& item : kept.items) {
    const auto is_it = [&](const Candidate& preset) { return item == "{" + preset.entry + "}"; };
    const auto preset = std::ranges::find_if(presets_, is_it);
    if (item == printable(item) && is_an_item(item)) {
      all.push_back(preset != presets_.end() ? preset->entry : item);
    } else {
      all.push_back("# the run also had " + printable(item));
    }
  }
  for (const auto& [host, ports] : hosts_) {
    if (is_distrusted(host)) continue;
    for (const auto& [port, place] : ports) {
      // A look-up says nothing that a connection does not.
      if (port != 0 || ports.size() == 1)
        std::ranges::copy(rules_for(host, port, place), std::back_inserter(all));
    }
  }
  return all;
}

std::string Suggestion::text(const KeptPolicy& kept) const {
  std::string rules;
  std::string left_out =
      distrusted_.empty() ? ""
                          : "# Hosts that raised an alert are left out: see weir logs --alerts.\n";
  std::set<std::string> written;
  const std::vector<std::string> all = all_rules(kept);
  for (size_t i = 0; i < all.size(); ++i) {
    const std::string& rule = all[i];
    if (!written.insert(rule).second) continue;
    // What the run was given is the admin's own choice.
    if (i >= kept.items.size() && reopens_a_distrusted_host(rule)) {
      left_out += "# " + rule + " would allow a host that raised an alert.\n";
    } else if (rule == kGithub && repositories_.empty()) {
      left_out += "# GitHub was asked for no repository; add " + github_for({"OWNER/NAME"}) + "\n";
    } else if (rule.starts_with('#')) {
      left_out += rule + "\n";
    } else {
      rules += "  - " + narrowed(rule) + "\n";
    }
  }
  return "# Drafted by weir suggest from what a sandbox asked for. Read each rule before you use "
         "it.\n" +
         left_out + kept.text() + (rules.empty() ? "allow: []\n" : "allow:\n" + rules);
}

}  // namespace weir
