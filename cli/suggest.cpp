#include <iostream>

#include "audit/views/lines.hpp"
#include "base/diagnostics.hpp"
#include "cli/commands.hpp"
#include "cli/log_flags.hpp"
#include "docker/doctor/probes.hpp"
#include "policy/reason.hpp"
#include "policy/review/suggestion.hpp"

namespace weir {
namespace {

// What an allow rule can change. A deny rule, a ceiling and a guard are not to be talked round.
bool lacked_a_rule(const Entry& entry) {
  const bool asks_for_address =
      entry.action != "dns" || entry.question_type == "A" || entry.question_type == "AAAA";
  const bool is_a_probe =
      entry.container_name == kDoctorSandbox || entry.host().ends_with(".invalid");
  return !is_a_probe && is_for_lack_of_a_rule(entry.reason) && !entry.rule.starts_with("ceiling") &&
         asks_for_address;
}

// A grant ends with its sandbox, so the next run would lack it.
bool passed_by_a_person(const Entry& entry) {
  return entry.allowed && entry.action != "dns" &&
         (entry.rule.starts_with("grant by ") || entry.rule.starts_with("question "));
}

Sighting sighting_of(const Entry& entry) {
  Sighting sighting{std::string(entry.host()), static_cast<uint16_t>(entry.port)};
  if (entry.scheme.empty()) return sighting;
  sighting.scheme = entry.scheme;
  sighting.method = entry.method;
  sighting.path = entry.path;
  sighting.query = entry.query;
  sighting.user_agent = entry.user_agent;
  // The log does not tell a refused upgrade from a GET with a body, which is far rarer.
  sighting.is_websocket = entry.status == 101 || entry.reason == "body_not_allowed";
  sighting.pushed_refs.assign(entry.git_refs.begin(), entry.git_refs.end());
  return sighting;
}

// Drafts one policy for the runs of a log that lacked a rule or were trials.
class Draft {
 public:
  void add(const Entry& entry) {
    if (entry.policy && entry.action != "ceiling-loaded")
      runs_[std::string(entry.container_id)].policy = *entry.policy;
    if (entry.is_alert) suggestion_.distrust(std::string(entry.host()));
    if (entry.is_alert || !entry.is_traffic() || entry.port > UINT16_MAX) return;
    const bool lacked = lacked_a_rule(entry) || passed_by_a_person(entry);
    if (lacked) suggestion_.add(sighting_of(entry));
    const auto found = runs_.find(entry.container_id);
    // The log does not say which of several policies a client of --clients has.
    if (found == runs_.end() || (entry.container_id.empty() && !entry.container_name.empty()))
      return;
    Run& run = found->second;
    run.counts = run.counts || lacked || run.policy.report_only;
    // So that the preset can be narrowed to them.
    constexpr size_t kMaxOnGithub = 10'000;
    if (entry.allowed && entry.rule == "--preset github" && !entry.scheme.empty() &&
        run.on_github.size() < kMaxOnGithub &&
        std::ranges::count(run.policy.presets, "github") > 0) {
      run.on_github.try_emplace(subject_of(entry), sighting_of(entry));
    }
  }

  std::string text() {
    KeptPolicy kept;
    for (const auto& [id, run] : runs_) {
      if (!run.counts) continue;
      kept.add(run.policy);
      for (const auto& [subject, sighting] : run.on_github) suggestion_.add(sighting);
    }
    // The draft itself may be taking the file's place.
    std::erase_if(kept.files, [](const std::string& file) {
      std::error_code gone;
      const bool is_there = std::filesystem::is_regular_file(file, gone) &&
                            !std::filesystem::equivalent(file, "/dev/stdout", gone);
      if (!is_there)
        warn("the draft lacks what " + quote(file) +
             " held, which is gone or is being overwritten");
      return !is_there;
    });
    return suggestion_.text(kept);
  }

 private:
  struct Run {
    PolicyOutline policy;
    bool counts = false;
    std::map<std::string, Sighting> on_github;
  };

  Suggestion suggestion_;
  std::map<std::string, Run, std::less<>> runs_;  // by ID; that of `serve` has none
};

}  // namespace

int suggest_command(CommandLine& line) {
  LogFlags log(line);
  line.parse();
  log.keep_policies();
  Draft draft;
  log.read([&](const Entry& entry, std::string_view) { draft.add(entry); },
           LogFlags::Manner::with_progress);
  std::cout << draft.text();
  return 0;
}

}  // namespace weir
