#include "docker/machine_settings.hpp"

#include <sys/stat.h>

#include "base/digest.hpp"
#include "base/files.hpp"
#include "base/identity.hpp"
#include "clients/control.hpp"
#include "docker/log_place.hpp"
#include "policy/loading/yaml_fields.hpp"

namespace weir {
namespace {

constexpr const char* kMachineFolder = "/etc/weir";

// Also a link that leads nowhere, and what we may not look at: neither may pass for "none".
bool may_exist(const std::string& file) {
  struct stat status{};
  return ::lstat(file.c_str(), &status) == 0 || (errno != ENOENT && errno != ENOTDIR);
}

std::filesystem::path log_folder_in(const std::string& file) {
  try {
    const YamlNode::Ref root = parse_yaml(clean_text(read_file(file, 1)));
    std::string folder = root->kind == YamlNode::Kind::map
                             ? text_under(YamlFields(*root, {"folder"}), "folder")
                             : "";
    if (!folder.starts_with('/') || folder.find(':') != std::string::npos)
      throw LineError(root->line,
                      "write folder: and an absolute path with no colon, such as /var/log/weir");
    return folder;
  } catch (const LineError& error) {
    throw InputError(place_in(file, error.line()) + ": " + error.what());
  }
}

}  // namespace

MachineSettings MachineSettings::read() {
  MachineSettings settings;
  if (const std::string file = std::string(kMachineFolder) + "/ceiling.yml"; may_exist(file))
    throw InputError(file + " would not be read; name it ceiling.yaml");
  if (const std::string file = std::string(kMachineFolder) + "/ceiling.yaml"; may_exist(file)) {
    PolicySource source{.file_name = file, .folder = kMachineFolder, .is_ceiling = true};
    gather_policy(source);
    settings.ceiling = encode(source);
  }
  if (const std::string file = std::string(kMachineFolder) + "/log.yaml"; may_exist(file))
    settings.log_folder = log_folder_in(file);
  return settings;
}

std::shared_ptr<const Policy> MachineSettings::ceiling_policy() const {
  return ceiling.empty() ? nullptr : load_policy(decode_source(ceiling));
}

std::string MachineSettings::digest() const {
  return ceiling.empty() && log_folder.empty() ? "" : sha256_hex(ceiling + log_folder.string());
}

std::filesystem::path MachineSettings::second_log_for(const std::filesystem::path& state,
                                                      const std::string& log) const {
  if (log_folder.empty()) return {};
  const uid_t user = ::geteuid();
  const std::string which =
      followed(state).string() + "\n" + (log == "-" ? log : followed(log).string());
  const std::filesystem::path own =
      log_folder / (user_name(user) + "-" + sha256_hex(which).substr(0, 8));
  const std::string failure =
      std::string(kMachineFolder) + "/log.yaml asks for a log in " + quote(own.string());
  struct stat status{};
  if ((::mkdir(own.c_str(), 0700) != 0 && errno != EEXIST) || ::lstat(own.c_str(), &status) != 0)
    throw InputError(failure + ", which cannot be made: " + error_text(errno));
  // Anyone can make a name there.
  const bool is_ours =
      status.st_uid == user || (user == 0 && status.st_uid == kAccountForRoot.user);
  if (!S_ISDIR(status.st_mode) || !is_ours)
    throw InputError(failure + ", which is not a folder of yours");
  return own / kLogName;
}

}  // namespace weir
