#include "audit/provenance.hpp"

#include "scan/detector_set.hpp"

namespace weir {
namespace {

constexpr size_t kMaxListSize = size_t{32} * 1024;
constexpr size_t kMaxTextLength = 4096;
constexpr std::string_view kCutShort = "[cut]";

// It is searched whole, since the cut could fall in a secret.
void fit(std::string& text, const DetectorSet& detector_set) {
  bool found = false;
  detector_set.search(text, CpuAllowance::unlimited(), found).run_to_end();
  if (found) text = kRedacted;
  if (text.size() > kMaxTextLength) text = text.substr(0, kMaxTextLength).append(kCutShort);
}

}  // namespace

std::vector<std::string> fit_for_the_log(std::vector<std::string> texts,
                                         const DetectorSet& detector_set) {
  size_t size = 0;
  for (size_t i = 0; i < texts.size(); ++i) {
    fit(texts[i], detector_set);
    size += texts[i].size() + 3;
    if (size <= kMaxListSize) continue;
    texts.resize(i);
    texts.emplace_back(kCutShort);
  }
  return texts;
}

Provenance fit_for_the_log(Provenance provenance, const DetectorSet& detector_set) {
  provenance.arguments = fit_for_the_log(std::move(provenance.arguments), detector_set);
  provenance.mounts = fit_for_the_log(std::move(provenance.mounts), detector_set);
  size_t size = 0;
  for (auto& [given_name, value] : std::exchange(provenance.labels, {})) {
    std::string name = given_name;
    fit(name, detector_set);
    fit(value, detector_set);
    size += name.size() + value.size();
    if (size <= kMaxListSize) provenance.labels[name] = std::move(value);
  }
  return provenance;
}

}  // namespace weir
