#include "docker/provenance.hpp"

#include <nlohmann/json.hpp>

#include "base/identity.hpp"

namespace weir {

Provenance provenance_of(const Json& container) {
  Provenance provenance{calling_user(), machine_name()};
  const Json config = container.value("Config", Json::object());
  // Podman may give an entry point as one text, which is then a list of one.
  for (const char* key : {"Entrypoint", "Cmd"}) {
    for (const Json& word : config.value(key, Json())) {
      const std::string text = word;
      if (!text.empty() || config[key].is_array()) provenance.arguments.push_back(text);
    }
  }
  const Json labels = config.value("Labels", Json());
  for (const auto& [name, value] : labels.items()) {
    if (!name.starts_with("weir.")) provenance.labels[name] = value;
  }
  for (const Json& mount : container.value("Mounts", Json())) {
    const std::string source =
        mount.value(mount.value("Type", "") == "volume" ? "Name" : "Source", "");
    if (source.empty()) continue;
    provenance.mounts.push_back(source + ":" + mount.value("Destination", "") +
                                (mount.value("RW", true) ? "" : ":ro"));
  }
  std::ranges::sort(provenance.mounts);
  return provenance;
}

}  // namespace weir
