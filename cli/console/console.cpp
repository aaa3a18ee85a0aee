#include <csignal>
#include <iostream>

#include "base/diagnostics.hpp"
#include "cli/commands.hpp"
#include "cli/console/session.hpp"
#include "cli/log_flags.hpp"
#include "net/host_only.hpp"
#include "net/listener.hpp"
#include "net/sockets.hpp"

namespace weir {

int console_command(CommandLine& line) {
  std::string listen = "127.0.0.1:0";
  line.option("--listen", listen, "ADDR:PORT",
              "An address on loopback (default: a free port of 127.0.0.1)");
  LogFlags log(line);
  line.parse();
  const Endpoint wanted = parse_flag("--listen", listen, Endpoint::parse);
  if (!wanted.address.is_loopback())
    throw InputError(
        "--listen: the console controls sandboxes, so it listens only on loopback; reach it from "
        "elsewhere with ssh -L");

  // A log that is named is read from its oldest file.
  const bool is_live = log.is_default();
  std::deque<LogReader> readers;
  readers.push_back(log.open(is_live ? LogFlags::Manner::following : LogFlags::Manner::quietly));
  if (is_live) readers.emplace_back(log.state().wrap_log(), INT64_MAX);
  Fd socket = std::move(bind_group(wanted, SOCK_STREAM, 1).front());
  const Endpoint bound = local_endpoint(socket.get());
  const Fd mark = mark_as_host_only(bound);
  raise_descriptor_limit();
  for (const int signal : {SIGINT, SIGTERM})
    std::ignore = std::signal(signal, [](int) { ::_exit(0); });

  LogWindow window;
  const ConsoleAccess access(bound);
  std::cout << access.address() << '\n' << std::flush;
  inform(is_live ? "whoever has that address can approve requests and release sandboxes"
                 : "this console only reads the log");
  // They read until the process ends.
  for (LogReader& reader : readers) {
    std::thread([&] {
      log.read(
          std::move(reader), [&](const Entry& entry, std::string_view) { window.add(entry); },
          LogFlags::Manner::following);
    }).detach();
  }
  std::optional<GatewayWatch> gateways;
  if (is_live) gateways.emplace(log.state().folder());
  const ConsoleRoutes routes(window, gateways ? &*gateways : nullptr);
  EventLoop loop;
  loop.spawn<Listener>(loop, std::move(socket), [&](Fd client, const Endpoint&) {
    loop.spawn<ConsoleSession>(loop, access, routes, std::move(client));
  });
  loop.run();
  return 0;
}

}  // namespace weir
