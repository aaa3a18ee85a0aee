#include "policy/loading/load.hpp"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/files.hpp"
#include "policy/loading/enforceable.hpp"
#include "policy/loading/foreign_format.hpp"
#include "policy/loading/grants.hpp"
#include "policy/loading/plain_list.hpp"
#include "policy/loading/secrets.hpp"
#include "policy/loading/source_text.hpp"
#include "policy/loading/yaml_policy.hpp"

namespace weir {
namespace {

constexpr size_t kDeepestInclude = 32;

template <class Read>
auto in_file(const std::string& file, Read read) {
  try {
    return read();
  } catch (const LineError& error) {
    throw InputError(printable(place_in(file, error.line())) + ": " + error.what());
  }
}

std::filesystem::path on_disk(const PolicySource& source, const std::string& name) {
  return name.starts_with('/') || source.folder == std::filesystem::current_path()
             ? std::filesystem::path(name)
             : std::filesystem::path(source.folder) / name;
}

// Reads a file and all that it includes into one draft.
class FileReader {
 public:
  FileReader(PolicySource& source, bool from_disk, PolicyDraft& draft)
      : source_(source), from_disk_(from_disk), draft_(draft) {}

  void read_all() {
    const std::string& name = source_.file_name;
    if (from_disk_ && !name.empty() && !source_.includes.contains(name)) {
      // Its text is kept beside its name, and only its identity among the includes.
      source_.file_text = std::exchange(fetch(name).text, {});
    }
    const auto known = source_.includes.find(name);
    read(name, known != source_.includes.end() ? known->second.identity : name, source_.file_text);
  }

 private:
  IncludedFile& fetch(const std::string& name) {
    if (!from_disk_ || source_.includes.contains(name)) {
      if (!source_.includes.contains(name)) throw InputError("cannot read " + quote(name));
      return source_.includes[name];
    }
    const std::filesystem::path path = on_disk(source_, name);
    const std::string bytes = read_file(path, kMaxPolicySize >> 20);
    std::error_code is_a_pipe;
    const std::string identity = std::filesystem::canonical(path, is_a_pipe);
    return source_.includes[name] = {is_a_pipe ? name : identity,
                                     in_file(name, [&] { return clean_text(bytes); })};
  }

  void read(const std::string& name, const std::string& identity, const std::string& text) {
    read_.push_back(identity);
    open_.emplace_back(identity, name);
    const std::vector<Include> includes = in_file(name, [&] {
      try {
        if (looks_like_yaml(text))
          return read_yaml_policy(printable(name), text, source_.found_urls, draft_);
        read_plain_list(printable(name), text, draft_);
      } catch (const LineError& error) {
        // One of our own may hold a regular expression too.
        const auto format =
            text.find("allow:") == std::string::npos && text.find("regex:") == std::string::npos
                ? foreign_format_of(text)
                : std::nullopt;
        if (!format) throw;
        throw LineError(error.line(), "this looks like " + std::string(format->description) +
                                          "; weir import " + printable(name) +
                                          " prints it as a policy");
      }
      return std::vector<Include>();
    });
    for (const Include& include : includes) follow(name, include);
    open_.pop_back();
  }

  void follow(const std::string& from, const Include& include) {
    const std::string name = path_beside(from, include.path);
    const std::string place = printable(place_in(from, include.line)) + ": include";
    const IncludedFile& file = *parse_flag(place, name, [&](const std::string&) {
      const IncludedFile& found = fetch(name);
      if (std::ranges::count(open_, found.identity, &Open::first) > 0) {
        std::string loop;
        for (const Open& outer : open_) loop += printable(outer.second) + " includes ";
        throw InputError("this is a loop: " + loop + printable(name) + "; remove one of them");
      }
      if (open_.size() > kDeepestInclude)
        throw InputError("nested deeper than the limit of 32 levels");
      return &found;
    });
    if (std::ranges::count(read_, file.identity) > 0) return;
    size_ += file.text.size();
    if (size_ + source_.file_text.size() > kMaxPolicySize) {
      throw InputError(place + ": together the files are over the limit of 64 MiB");
    }
    read(name, file.identity, file.text);
  }

  using Open = std::pair<std::string, std::string>;  // identity and name

  PolicySource& source_;
  bool from_disk_;
  PolicyDraft& draft_;
  std::vector<Open> open_;
  std::vector<std::string> read_;
  size_t size_ = 0;
};

PresetUse read_preset_flag(std::string_view text) {
  const bool has_url = text.find('=') != std::string_view::npos;
  PresetUse use{to_lower(trim(take_until(text, '=')))};
  if (has_url) use.urls.emplace_back(trim(text));
  use.rule_name = "--preset " + use.preset;
  return use;
}

void read_flags(const PolicySource& source, PolicyDraft& draft) {
  for (const std::string& flag : source.allow_flags) {
    parse_flag("--allow", flag, [&](const std::string& text) {
      add_typed_rule(text, "--allow " + printable(text), source.found_urls, draft);
    });
  }
  for (const std::string& flag : source.preset_flags) {
    parse_flag("--preset", flag, [&](const std::string& text) {
      add_preset(read_preset_flag(text), source.found_urls, draft);
    });
  }
  for (const std::string& flag : source.secret_flags) {
    parse_flag("--secret", flag, [&](const std::string& text) { read_secret_flag(text, draft); });
  }
}

void settle_packages(PolicySource& source, bool from_disk, PackageRules& rules) {
  const uint64_t flag =
      source.min_age.empty() ? 0 : parse_flag("--min-age", source.min_age, parse_duration);
  if (flag > rules.min_age) {
    rules.min_age = flag;
    rules.min_age_place = "--min-age";
    if (rules.place.empty()) rules.place = rules.min_age_place;
  }
  for (AdvisorySource& advisories : rules.advisories) {
    if (advisories.path.empty()) continue;
    const std::string name = advisories.path;
    advisories.path =
        (std::filesystem::path(source.folder) / name / "x").lexically_normal().parent_path();
    // So that a sandbox cannot change them, as it cannot the policy's other files.
    if (from_disk) source.includes.try_emplace(name, IncludedFile{followed(advisories.path), {}});
  }
}

void read_profile(const PolicySource& source, PolicyDraft& draft) {
  if (!source.agent.empty())
    parse_flag("--agent", source.agent, [&](const std::string& name) { set_agent(name, draft); });
  if (draft.agent.empty()) return;
  const Profile profile = load_profile(draft.agent);
  draft.reads_profile = true;
  read_yaml_policy("agent " + profile.name,
                   source.stores_login ? profile.login_scheme().policy : profile.policy,
                   source.found_urls, draft);
}

void read_secret_values(PolicySource& source, const Gathering& gathering, PolicyDraft& draft) {
  std::vector<Secret> earlier;
  for (Secret& secret : draft.secrets) {
    parse_flag(secret.place + ": the secret " + secret.name, {}, [&](const std::string&) {
      if (source.is_ceiling)
        throw InputError("a ceiling holds no secrets; move it to the sandbox's policy");
      if (gathering.secret_values) gather_value(secret, gathering.known_secrets, source);
      const auto& values = source.secret_values;
      const auto from = std::ranges::find_if(
          secret.sources, [&](const std::string& each) { return values.contains(each); });
      if (from == secret.sources.end()) return;
      set_value(secret, values.at(*from));
      if (const auto old = values.find(std::string(kEarlier) + *from); old != values.end()) {
        Secret& watched = earlier.emplace_back(secret);
        set_value(watched, old->second);
        secret.echoes.insert(secret.echoes.end(), watched.echoes.begin(), watched.echoes.end());
        watched.hosts.clear();
        watched.sources = {old->first};
      }
    });
    if (const std::string agent = secret.login(); !agent.empty()) {
      draft.logins.push_back({agent, load_profile(agent).login_scheme(), secret.placeholder,
                              !secret.value.empty(), source.stores_login && agent == source.agent});
    }
  }
  draft.secrets.insert(draft.secrets.end(), earlier.begin(), earlier.end());
}

PolicyDraft read_draft(PolicySource& source, const Gathering& gathering, bool from_disk) {
  PolicyDraft draft;
  draft.report_only = source.report_only;
  draft.ask_seconds = source.ask_seconds;
  draft.is_ceiling = source.is_ceiling;
  draft.ceiling = gathering.ceiling;
  FileReader(source, from_disk, draft).read_all();
  read_flags(source, draft);
  read_profile(source, draft);
  apply_grants(source, draft);
  settle_packages(source, from_disk, draft.packages);
  read_secret_values(source, gathering, draft);
  draft.outline = outline_of(source);
  return draft;
}

std::shared_ptr<const Policy> compile(PolicySource& source, const Gathering& gathering,
                                      bool from_disk) {
  PolicyDraft draft = read_draft(source, gathering, from_disk);
  while (!draft.missing_urls.empty()) {
    const PolicyDraft::MissingUrl& missing = draft.missing_urls.front();
    if (!gathering.find_urls) throw InputError(missing.complaint);
    source.found_urls[missing.preset] = gathering.find_urls(missing.preset, draft);
    draft = read_draft(source, gathering, from_disk);
  }
  auto policy = std::make_shared<const Policy>(std::move(draft));
  check_enforceable(*policy);
  return policy;
}

}  // namespace

std::shared_ptr<const Policy> gather_policy(PolicySource& source, const Gathering& gathering) {
  if (source.folder.empty()) source.folder = std::filesystem::current_path();
  source.includes.clear();
  source.secret_values.clear();
  return compile(source, gathering, true);
}

std::shared_ptr<const Policy> load_policy(PolicySource source,
                                          std::shared_ptr<const Policy> ceiling) {
  return compile(source, {.ceiling = std::move(ceiling)}, false);
}

}  // namespace weir
