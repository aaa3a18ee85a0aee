// weir attach, hold and detach.

#include <iostream>

#include "audit/log_file.hpp"
#include "cli/commands.hpp"
#include "cli/secrets/secret_keeper.hpp"
#include "cli/shared_flags.hpp"
#include "docker/adoption.hpp"
#include "docker/mount_guard.hpp"
#include "policy/host_service.hpp"

namespace weir {
namespace {

std::string only_name(const std::vector<std::string>& names) {
  if (names.size() != 1) throw InputError("give one name");
  return names[0];
}

class AdoptionFlags {
 public:
  explicit AdoptionFlags(CommandLine& line) : policy_(line, PolicyFlags::Use::to_enforce) {
    line.option("-p,--publish", ports_, "HOST_PORT:PORT", "Publish a port on the host's loopback");
  }

  Adoption load(const StateFlag& state, std::vector<std::filesystem::path> writable) const {
    PolicyFlags::Loaded loaded = policy_.load({.secret_values = true});
    state.create();
    state.index_advisories(*loaded.policy);
    state.warn_of_failed_tests(*loaded.policy);
    for (const Secret& secret : loaded.policy->secrets()) {
      if (secret.refresh == 0) continue;
      throw InputError(secret.place +
                       ": refresh: needs a weir that stays, as weir run and weir serve do");
    }
    const SecretKeeper keeper(*loaded.policy,
                              {state.folder(), policy_.trusts_commands(), std::move(writable)},
                              loaded.source);
    loaded.policy = load_policy(loaded.source);
    Adoption adoption{std::move(loaded.source),
                      loaded.policy->secrets(),
                      {.services = host_service_ports(loaded.policy->rules())}};
    for (const std::string& port : ports_)
      adoption.links.published.push_back(parse_flag("-p", port, PublishedPort::parse));
    return adoption;
  }

 private:
  PolicyFlags policy_;
  std::vector<std::string> ports_;
};

}  // namespace

int attach_command(CommandLine& line) {
  std::vector<std::string> names;
  line.positionals("CONTAINER", names, "a running container's name or ID");
  const AdoptionFlags flags(line);
  const StateFlag state(line);
  line.parse();
  const Engine engine;
  const Adoption adoption = flags.load(state, writable_sources_of(engine, only_name(names)));
  const bool has_files = attach_container(Installation(engine, state.folder(), has_signed_records),
                                          only_name(names), adoption);
  std::cout
      << printable(names[0]) << " is behind the gateway, until it stops or weir detach is run.\n"
      << "For HTTPS, its programs must trust weir's CA, which those that already run do not.\n"
      << (has_files ? "Start them from a shell that has run `. /.weir/env`, or add /.weir/ca.pem "
                      "to the system's roots.\n"
                    : "Its file system is read-only, so put the output of `weir ca` in a volume of "
                      "its own, and name it in SSL_CERT_FILE.\n");
  return 0;
}

int hold_command(CommandLine& line) {
  std::vector<std::string> names;
  std::string folder;
  line.positionals("NAME", names, "for containers to join with --network container:NAME");
  line.option("--into", folder, "DIR",
              "Where to write their variables and trust files (default: .weir)");
  const AdoptionFlags flags(line);
  const StateFlag state(line);
  line.parse();
  if (folder.empty()) folder = ".weir";
  // What joins it most likely mounts the project.
  const Adoption adoption = flags.load(state, {std::filesystem::current_path()});
  const Engine engine;
  hold_namespace(Installation(engine, state.folder(), has_signed_records), only_name(names),
                 adoption, folder);
  const std::string path = std::filesystem::absolute(folder).lexically_normal();
  std::cout << printable(names[0] + " is sealed. Containers join it with: --network container:" +
                         names[0] + " --cap-drop ALL --env-file " + path + "/env -v " + path +
                         "/trust:/.weir:ro")
            << '\n';
  return 0;
}

int detach_command(CommandLine& line) {
  std::vector<std::string> names;
  line.positionals("CONTAINER", names, "as given to weir attach or weir hold");
  const StateFlag state(line);
  line.parse();
  const Engine engine;
  std::cout << printable(detach_container(Installation(engine, state.folder()), only_name(names)))
            << '\n';
  return 0;
}

}  // namespace weir
