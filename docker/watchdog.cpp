#include "docker/watchdog.hpp"

#include <fcntl.h>

#include <array>
#include <vector>

#include "docker/engine/background.hpp"
#include "docker/engine/container.hpp"
#include "docker/quarantine.hpp"

namespace weir {
namespace {

void keep_watch(const Installation& installation, int pipe) {
  const Engine& engine = installation.engine();
  std::vector<std::string> containers;
  std::string unread;
  // The agent comes last, and goes first.
  while (auto id = read_line(pipe, unread)) containers.insert(containers.begin(), std::move(*id));
  for (const std::string& id : containers) {
    try {
      if (is_kept_in_quarantine(installation, id.substr(id.starts_with('!') ? 1 : 0))) return;
      if (id.starts_with('!')) {
        engine.post("/containers/" + id.substr(1) + "/kill");
      } else {
        remove_container(engine, id);
      }
    } catch (const std::exception&) {
      continue;
    }
  }
}

}  // namespace

Watchdog::Watchdog(const Installation& installation) {
  std::array<int, 2> ends{};
  check(::pipe2(ends.data(), O_CLOEXEC), "make a pipe");
  const Fd read_end(ends[0]);
  pipe_ = Fd(ends[1]);
  run_in_background({read_end.get()}, [&] { keep_watch(installation, read_end.get()); });
}

void Watchdog::watch(const std::string& container, bool only_stops) const {
  write_all(pipe_.get(), (only_stops ? "!" : "") + container + "\n");
}

}  // namespace weir
