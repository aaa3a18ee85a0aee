#include "docker/exec.hpp"

#include <thread>

#include <nlohmann/json.hpp>

#include "docker/console.hpp"
#include "docker/gateway_control.hpp"
#include "net/signals.hpp"

namespace weir {

// The gateway knows the attached containers too; the label, those that are offline.
std::string id_of_sandbox(const Installation& installation, const std::string& name) {
  const Json container = installation.engine().find("/containers/" + url_escaped(name) + "/json");
  if (!container.is_null() && container.at("State").at("Running") == true) {
    const std::string id = container.at("Id");
    Json labels = container.at("Config").at("Labels");
    const Json before = labels;
    labels.update(installation.labels(Installation::Role::agent));
    if (labels == before) return id;
    const auto reply = before.contains("weir.role") ? std::nullopt : ask_gateway(installation, {});
    if (reply && std::ranges::count(reply->sandboxes, id, &SandboxStatus::id) > 0) return id;
  }
  throw InputError("there is no running sandbox " + quote(name) + "; weir ps lists them");
}

int exec_in_sandbox(const Installation& installation, const AgentOptions& options) {
  if (options.interactive && options.terminal && ::isatty(STDIN_FILENO) == 0)
    throw InputError("the input device is not a TTY; leave out -t");
  const Engine& engine = installation.engine();
  const Json config = {{"Cmd", options.command},
                       {"Env", options.variables},
                       {"WorkingDir", options.workdir},
                       {"Tty", options.terminal},
                       {"AttachStdin", options.interactive},
                       {"AttachStdout", true},
                       {"AttachStderr", true}};
  const std::string path =
      "/exec/" +
      engine.post("/containers/" + id_of_sandbox(installation, options.name) + "/exec", config)
          .at("Id")
          .get<std::string>();
  const SignalQueue resizes({SIGWINCH});
  {
    Console console(
        {engine.hijack(path + "/start", json_text({{"Tty", options.terminal}})), options.terminal},
        options.interactive, options.terminal);
    const std::jthread resizer([&](const std::stop_token& stop) {
      for (bool is_due = true; options.terminal && !stop.stop_requested();
           is_due = resizes.next().has_value()) {
        if (is_due) match_terminal_size(engine, path);
        wait_for(resizes.fd(), POLLIN, std::chrono::milliseconds(50));
      }
    });
    if (!console.relay()) return kKilledBy + SIGPIPE;
  }
  // Its output can end a moment before it does, or long before if the user has detached.
  constexpr int kMaxLooks = 50;
  for (int looks = 0; looks < kMaxLooks; ++looks) {
    const Json state = engine.find(path + "/json");
    if (state.is_null()) return kKilledBy + SIGKILL;
    if (state.at("Running") == false && state.at("ExitCode").is_number()) return state["ExitCode"];
    pause_for(std::chrono::milliseconds(20));
  }
  return 0;
}

}  // namespace weir
