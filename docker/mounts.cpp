#include "docker/mounts.hpp"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>

#include "base/environment.hpp"
#include "base/fd.hpp"
#include "base/files.hpp"
#include "docker/machine_settings.hpp"
#include "policy/loading/secrets.hpp"

namespace weir {
namespace {

namespace fs = std::filesystem;

constexpr const char* kOfAnEngine = "a container engine's socket or data";

std::vector<fs::path> homes() {
  std::vector<fs::path> found;
  if (const auto home = environment("HOME")) found.emplace_back(*home);
  if (const passwd* entry = ::getpwuid(::getuid())) found.emplace_back(entry->pw_dir);
  const auto behind_sudo = environment("SUDO_USER");
  if (const passwd* entry = behind_sudo ? ::getpwnam(behind_sudo->c_str()) : nullptr)
    found.emplace_back(entry->pw_dir);
  return found;
}

// Also under another name, as where letter case does not count, or through a second mount.
bool is_or_lies_in(const fs::path& inner, const fs::path& outer) {
  std::error_code absent;
  for (fs::path path = inner; path.has_relative_path(); path = path.parent_path()) {
    if (fs::equivalent(path, outer, absent)) return true;
  }
  return lies_in(inner, outer);
}

}  // namespace

void refuse_links_in(const Bind& bind, const fs::path& file) {
  fs::path walked;
  for (const fs::path& part : file) {
    const fs::path folder = walked.empty() ? walked : followed(walked);
    walked /= part;
    if (!fs::is_symlink(walked)) continue;
    if (lies_in(folder, bind.source)) {
      throw InputError(quote(file.string()) + " is reached through the link " +
                       quote(walked.string()) +
                       ", which the agent could replace; name the file itself");
    }
    // The file has been read through it, so it does not loop.
    refuse_links_in(bind, folder / fs::read_symlink(walked));
  }
}

Mount Mount::parse(const std::string& volume) {
  const auto parts = split(volume, ':');
  const bool read_only = parts.size() > 2 && std::ranges::count(split(parts[2], ','), "ro") > 0;
  const fs::path target = parts.empty() ? "" : parts[parts.size() > 1 ? 1 : 0];
  return {parts.size() > 1 ? std::string(parts[0]) : "",
          (target / "x").lexically_normal().parent_path(), !read_only};
}

std::optional<Bind> Bind::parse(const std::string& volume) {
  const Mount mount = Mount::parse(volume);
  if (!mount.source.starts_with('/') && !mount.source.starts_with('.')) return std::nullopt;
  // Docker takes .. off by its spelling, before it follows any link.
  return Bind{followed(fs::absolute(mount.source).lexically_normal()), mount.target,
              mount.writable};
}

bool mounts_over(const std::vector<std::string>& volumes, const fs::path& path) {
  return std::ranges::any_of(volumes, [&](const std::string& volume) {
    return lies_in(path, Mount::parse(volume).target);
  });
}

std::optional<std::string> policy_file_in(const fs::path& folder, const PolicySource& policy) {
  for (const auto& [name, file] : policy.includes) {
    if (lies_in(file.identity, followed(folder))) return name;
  }
  return std::nullopt;
}

GuardedPaths::GuardedPaths(const Engine* engine, const fs::path& state,
                           const PolicySource& policy) {
  constexpr const char* kOfASession = "the sockets and devices of your session";
  if (engine != nullptr) {
    add(engine->socket_path(), "the Docker socket");
    add(engine->traits().data_folder, kOfAnEngine);
    // Under these names, an engine in a virtual machine has the user's files and SSH agent.
    for (const char* path : {"/host_mnt", "/run/desktop", "/run/host-services", "/mnt/mac"})
      add(path, "your whole machine, as the engine sees it");
  } else {
    for (const char* path : {"/run/user", "/run/dbus", "/run/systemd", "/dev", "/tmp/.X11-unix"})
      add(path, kOfASession);
    if (const auto own = environment("XDG_RUNTIME_DIR")) add(*own, kOfASession);
  }
  for (std::string_view address :
       {"DOCKER_HOST", "CONTAINER_HOST", "DBUS_SESSION_BUS_ADDRESS", "TMUX"}) {
    const std::string value = environment(std::string(address)).value_or("");
    const size_t start = value.find('/');
    if (start != std::string::npos && (start == 0 || value.starts_with("unix:")))
      add(value.substr(start, value.find(',') - start), "the socket in $" + std::string(address));
  }
  if (const auto own = environment("XDG_RUNTIME_DIR")) {
    for (const char* name : {"docker.sock", "podman", "containers"})
      add(fs::path(*own) / name, kOfAnEngine);
  }
  for (const char* path :
       {"/run/docker.sock", "/run/containerd", "/run/podman", "/run/docker", "/var/lib/docker",
        "/var/lib/containerd", "/var/lib/containers", "/var/snap/docker"}) {
    add(path, kOfAnEngine);
  }
  add("/proc", "the host's processes");
  add(state, "weir's state, with its keys and log");
  if (const fs::path logs = MachineSettings::read().log_folder; !logs.empty())
    add(logs, "the machine's logs of weir");
  if (const auto agent = environment("SSH_AUTH_SOCK")) add(*agent, "your SSH agent");
  add_own_files();
  for (const auto& [from, value] : policy.secret_values) {
    if (const auto file = file_of_secret(from, policy.folder)) add(*file, "a secret of the policy");
  }
}

void GuardedPaths::add_own_files() {
  for (const fs::path& home : homes()) {
    for (const char* name :
         {".ssh", ".aws", ".gnupg", ".kube", ".docker", ".azure", ".config/gcloud", ".config/gh",
          ".netrc", ".git-credentials", ".npmrc", ".pypirc", ".cargo/credentials.toml",
          "Library/Keychains", ".vault-token"}) {
      add(home / name, "your credentials");
    }
    for (const char* name : {".claude/.credentials.json", ".claude.json", ".codex/auth.json",
                             ".gemini/oauth_creds.json", ".gemini/.env", ".copilot/config.json",
                             ".config/github-copilot", ".local/share/opencode/auth.json"}) {
      add(home / name, "an agent's credentials");
    }
    for (const char* name : {".local/share/docker", ".local/share/containers", ".colima", ".lima",
                             ".orbstack", ".rd", "Library/Containers/com.docker.docker"})
      add(home / name, kOfAnEngine);
  }
  for (const auto& [variable, file] : {std::pair("CLAUDE_CONFIG_DIR", ".credentials.json"),
                                       {"CODEX_HOME", "auth.json"},
                                       {"GEMINI_CLI_HOME", ".gemini/oauth_creds.json"},
                                       {"COPILOT_HOME", "config.json"},
                                       {"XDG_DATA_HOME", "opencode/auth.json"}}) {
    if (const auto folder = environment(variable))
      add(fs::path(*folder) / file, "an agent's credentials");
  }
}

void GuardedPaths::add(const fs::path& path, std::string what) {
  paths_.emplace_back(followed(path), std::move(what));
}

std::string GuardedPaths::objection_to(const fs::path& source) const {
  const fs::path real = followed(source);
  for (const auto& [path, what] : paths_) {
    if (is_or_lies_in(path, real) || is_or_lies_in(real, path))
      return "it would give the agent " + what + ", " + quote(path.string());
  }
  // Set by weir-desktop, in whose container we have only some of the user's files.
  if (const auto visible = environment("WEIR_VISIBLE")) {
    const auto holds_it = [&](std::string_view folder) { return lies_in(real, folder); };
    if (std::ranges::none_of(split(*visible, ':'), holds_it))
      return "weir can check only what lies in your home folder or the current one";
  }
  return {};
}

std::vector<std::string> with_read_only(std::vector<std::string> volumes,
                                        std::vector<fs::path> paths) {
  const std::vector<std::string> given = volumes;
  const auto mount = [&](const fs::path& source, const fs::path& target, bool read_only) {
    // An agent may have chosen the name, and a colon would end the source early.
    if (source.string().find(':') != std::string::npos)
      throw InputError("cannot guard " + quote(source.string()) +
                       ", which holds a colon; rename it");
    const auto taken = std::ranges::find(
        volumes, target, [](const std::string& volume) { return Mount::parse(volume).target; });
    const std::string wanted = source.string() + ":" + target.string() + (read_only ? ":ro" : "");
    if (taken == volumes.end()) {
      volumes.push_back(wanted);
    } else if (const auto other = Bind::parse(*taken);
               read_only && other && other->source == source) {
      *taken = wanted;
    }
  };
  // What lies in a read-only folder needs nothing more, and the way to it would be writable.
  std::ranges::sort(paths);
  const auto holds = [](const fs::path& outer, const fs::path& next) {
    return lies_in(next, outer);
  };
  paths.erase(std::ranges::unique(paths, holds).begin(), paths.end());
  for (const std::string& volume : given) {
    const auto bind = Bind::parse(volume);
    for (const fs::path& path : paths) {
      if (!bind || !bind->writable || !lies_in(path, bind->source)) continue;
      // A mount point cannot be renamed, so each folder on the way is made one.
      fs::path source = bind->source;
      fs::path target = bind->target;
      for (const fs::path& part : path.lexically_relative(bind->source)) {
        if (part != ".") {
          source /= part;
          target /= part;
        }
        mount(source, target, source == path);
      }
    }
  }
  return volumes;
}

std::vector<fs::path> files_to_protect(const std::vector<std::string>& volumes,
                                       const PolicySource& policy,
                                       const std::vector<std::string>& variable_files) {
  std::vector<fs::path> files;
  const auto add = [&](const fs::path& named, const fs::path& identity) {
    for (const std::string& volume : volumes) {
      if (const auto bind = Bind::parse(volume); bind && bind->writable)
        refuse_links_in(*bind, named);
    }
    files.push_back(identity);
  };
  for (const auto& [name, file] : policy.includes)
    add(fs::path(policy.folder) / name, file.identity);
  for (const std::string& name : variable_files) add(fs::absolute(name), followed(name));
  return files;
}

void make_missing_sources(const std::vector<std::string>& volumes, const Account& owner) {
  for (const std::string& volume : volumes) {
    const auto bind = Bind::parse(volume);
    std::error_code left_to_docker;
    if (bind && fs::create_directories(bind->source, left_to_docker) && ::geteuid() == 0) {
      check(::chown(bind->source.c_str(), owner.user, owner.group),
            "hand over " + bind->source.string());
    }
  }
}

}  // namespace weir
