#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "policy/policy.hpp"
#include "policy/review/generalisation.hpp"
#include "policy/review/kept_policy.hpp"

namespace weir {

// What a log says of one attempt. All of it may be a sandbox's own words.
struct Sighting {
  std::string host;
  uint16_t port = 0;     // 0 for a DNS query
  std::string scheme{};  // these four are empty for anything but a request
  std::string method{};
  std::string path{};
  std::string query{};
  std::string user_agent{};
  bool is_websocket = false;
  std::vector<std::string> pushed_refs{};
};

// Drafts the narrowest rules that cover what a policy did not.
class Suggestion {
 public:
  Suggestion();

  void add(const Sighting& sighting);
  // Nothing is suggested for a host to which a leak was tried.
  void distrust(const std::string& host);

  // A policy that loads. The github preset, kept or drafted, is narrowed to what was added.
  std::string text(const KeptPolicy& kept = {}) const;

 private:
  struct Candidate {
    std::string entry;  // as an item of allow:
    std::shared_ptr<const Policy> policy;
  };
  struct Place {
    std::set<std::string> presets;
    std::map<std::string, GeneralPaths> paths_by_method;
    std::map<std::string, std::set<std::string>> branches_by_repository;
    bool was_connected_to = false;
  };

  const Candidate* mirror_for(const Sighting& sighting, const Destination& to);
  const Candidate* preset_for(const Sighting& sighting, const Destination& to);
  bool is_within_a_repository(const Sighting& sighting, const Destination& to);
  std::string narrowed(const std::string& entry) const;
  std::vector<std::string> all_rules(const KeptPolicy& kept) const;
  bool is_distrusted(const std::string& host) const;
  bool reopens_a_distrusted_host(const std::string& entry) const;
  static std::vector<std::string> rules_for(const std::string& host, uint16_t port,
                                            const Place& place);

  std::vector<Candidate> presets_;
  std::map<std::string, Candidate> mirrors_;
  std::map<std::string, std::map<uint16_t, Place>> hosts_;
  std::set<std::string> distrusted_;
  std::map<std::string, std::shared_ptr<const Policy>>
      repositories_;  // on GitHub, each with its preset
};

}  // namespace weir
