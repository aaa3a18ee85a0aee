#include "isolation/wrap/bubble.hpp"

#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/diagnostics.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "net/descriptor_passing.hpp"
#include "net/sockets.hpp"

namespace weir {
namespace {

constexpr const char* kInitPath = "/.weir/init";

std::string remedy_for_closed_namespaces() {
  constexpr const char* kOfAppArmor = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";
  if (std::error_code absent;
      std::filesystem::exists(kOfAppArmor, absent) && read_file(kOfAppArmor).starts_with('1')) {
    return "AppArmor closes them here. To open them for weir alone, have root save the line "
           "`profile weir " +
           quote(followed("/proc/self/exe").string()) +
           " flags=(unconfined) { userns, }` as /etc/apparmor.d/weir, and run apparmor_parser -r "
           "on that file";
  }
  return "on most systems, sysctl user.max_user_namespaces=15000 and "
         "kernel.unprivileged_userns_clone=1 open them; in a container, its seccomp profile may "
         "close them. With Docker or Podman, weir run needs none";
}

bool is_interactive() { return ::isatty(STDIN_FILENO) != 0 && ::isatty(STDOUT_FILENO) != 0; }

IsolatedNamespace enter_own_network() {
  const std::string user = std::to_string(::geteuid());
  const std::string group = std::to_string(::getegid());
  const auto set = [](const std::string& name, const std::string& value) {
    const Fd file(::open(("/proc/self/" + name).c_str(), O_WRONLY | O_CLOEXEC));
    check(file && write_all(file.get(), value) ? 0 : -1, "write " + name);
  };
  bool has_namespace = false;
  try {
    check(::unshare(CLONE_NEWUSER | CLONE_NEWNET), "make a user namespace");
    set("setgroups", "deny");
    set("uid_map", user + " " + user + " 1");
    set("gid_map", group + " " + group + " 1");
    has_namespace = true;
    return isolate_namespace(BridgePlan::without_bridge());
  } catch (const std::system_error& error) {
    // AppArmor lets the namespace be made, and then withholds every right in it.
    if (has_namespace && error.code().value() != EPERM && error.code().value() != EACCES) throw;
    throw std::runtime_error(std::string(error.what()) + ". weir wrap needs user namespaces: " +
                             remedy_for_closed_namespaces());
  }
}

}  // namespace

Bubble::Bubble(const FileView& view) : streams_(is_interactive()) {
  if (is_interactive()) terminal_.emplace();
  auto [ours, theirs] = socket_pair();
  child_ = check(::fork(), "start the sandbox");
  if (child_ == 0) become_bubblewrap(view, theirs.get());
  channel_ = std::move(ours);
  theirs = Fd();
  streams_.close_inner_outputs();
  receive_network();
}

Bubble::~Bubble() {
  if (child_ != 0) await_end();
}

// On the channel, it sends the listeners with a byte for the role of each, or else a complaint.
void Bubble::become_bubblewrap(const FileView& view, int channel) const {
  try {
    // What the user's terminal sends must reach the program, and not end bubblewrap.
    ::setsid();
    if (terminal_) terminal_->replace_streams();
    streams_.replace_streams();
    close_all_but({channel});
    const std::string bubblewrap = find_program("bwrap");
    if (bubblewrap.empty())
      throw std::runtime_error("bwrap is not on PATH; install the package bubblewrap");
    const IsolatedNamespace network = enter_own_network();
    const int resolver_file = check(::memfd_create("resolv.conf", 0), "make a file");
    write_all(resolver_file, view.resolver_settings);
    ::lseek(resolver_file, 0, SEEK_SET);
    FileView with_init = view;
    with_init.scratch.push_back(std::filesystem::path(kInitPath).parent_path());
    with_init.mounts.push_back({followed("/proc/self/exe"), kInitPath});
    std::vector<std::string> command = with_init.bubblewrap_flags(resolver_file);
    command.insert(command.begin(),
                   {bubblewrap, "--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts",
                    "--unshare-cgroup-try", "--cap-drop", "ALL", "--as-pid-1", "--chdir", "/"});
    command.insert(command.end(), {kInitPath, "_init", "--channel=" + std::to_string(channel)});
    std::string roles;
    std::vector<int> descriptors;
    for (const auto& [role, socket] : network.listeners) {
      roles += static_cast<char>(role);
      descriptors.push_back(socket.get());
    }
    send_with_descriptors(channel, roles, descriptors);
    ::fcntl(channel, F_SETFD, 0);
    ::clearenv();
    replace_process(std::move(command));
  } catch (const std::exception& error) {
    write_all(channel, error.what());
  }
  ::_exit(1);
}

void Bubble::receive_network() {
  std::vector<Fd> sockets;
  std::string said;
  for (char byte = 0; said.empty() || said.size() != sockets.size(); said += byte) {
    if (receive_with_descriptors(channel_.get(), {&byte, 1}, sockets) == 1) continue;
    await_end();
    throw std::runtime_error("the program was not started: " + said);
  }
  for (size_t i = 0; i < sockets.size(); ++i)
    network_.listeners.push_back({static_cast<ListenerRole>(said[i]), std::move(sockets[i])});
}

int Bubble::await_end() {
  channel_ = Fd();
  int how = 0;
  ::waitpid(std::exchange(child_, 0), &how, 0);
  if (terminal_) terminal_->print_the_rest();
  if (terminal_ && terminal_->was_interrupted()) interruption_ = Interruption::typed;
  terminal_.reset();
  streams_.finish();
  return shell_status(how);
}

void Bubble::end_as_interrupted() const {
  if (interruption_ == Interruption::none) return;
  std::ignore = std::signal(SIGINT, SIG_DFL);
  unblock_signals();
  ::kill(interruption_ == Interruption::typed ? 0 : ::getpid(), SIGINT);
}

void Bubble::set_frozen(bool is_frozen) {
  is_frozen_ = is_frozen;
  write_all(channel_.get(), {is_frozen ? &kFreeze : &kThaw, 1});
}

void Bubble::pass_on(int signal) {
  if (is_frozen_ && signal != SIGWINCH) {
    inform("a sandbox in quarantine takes no signal; run weir release, or end it with kill -KILL " +
           std::to_string(::getpid()));
    return;
  }
  if (signal == SIGINT) interruption_ = Interruption::signalled;
  if (terminal_ && signal == SIGWINCH) {
    terminal_->match_size();
    return;
  }
  // Nobody is left to stop a program that ignores the hang-up.
  if (terminal_ && signal == SIGHUP && ::isatty(STDIN_FILENO) == 0) signal = SIGKILL;
  write_all(channel_.get(), std::string(1, static_cast<char>(signal)));
}

// So that the user's shell sees the job stop. Where there is none, the kernel ignores the signal.
void Bubble::stop_too() {
  if (terminal_) terminal_->let_go();
  sigset_t stop;
  sigemptyset(&stop);
  sigaddset(&stop, SIGTSTP);
  ::pthread_sigmask(SIG_UNBLOCK, &stop, nullptr);
  std::ignore = std::raise(SIGTSTP);
  ::pthread_sigmask(SIG_BLOCK, &stop, nullptr);
  pass_on(SIGWINCH);
  pass_on(SIGCONT);
}

int Bubble::run(WrappedProgram program, const SignalQueue& signals, ControlClient& holder) {
  std::string said;
  if (!read_some(channel_.get(), said) || said.front() != kInitIsReady) {
    await_end();
    throw std::runtime_error(
        "bubblewrap could not make the sandbox, so the program was not started");
  }
  program.has_terminal = terminal_.has_value();
  if (terminal_) terminal_->follow_foreground();
  write_all(channel_.get(), encode(program));
  while (true) {
    std::vector<pollfd> events = {{channel_.get(), POLLIN, 0},
                                  {signals.fd(), POLLIN, 0},
                                  {-1, 0, 0},
                                  {-1, 0, 0},
                                  {holder.fd(), POLLIN, 0}};
    const bool is_in_background = terminal_ && !terminal_->follow_foreground();
    if (terminal_) terminal_->watch(events[2], events[3]);
    const int patience = streams_.watch(events);
    ::poll(events.data(), events.size(), is_in_background ? StreamRelay::kLookAgainMs : patience);
    if (terminal_) terminal_->relay(events[2], events[3]);
    streams_.relay();
    if (events[4].revents != 0) holder.receive();
    while (const auto signal = signals.next()) pass_on(*signal);
    if (events[0].revents == 0) continue;
    said.clear();
    if (!read_some(channel_.get(), said)) return await_end();
    stop_too();
  }
}

}  // namespace weir
