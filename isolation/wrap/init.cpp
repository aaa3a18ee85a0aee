#include "isolation/wrap/init.hpp"

#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <array>
#include <memory>

#include <nlohmann/json.hpp>

#include "base/diagnostics.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "base/wire_reader.hpp"
#include "net/signals.hpp"

namespace weir {

// NOLINTNEXTLINE(misc-use-internal-linkage): the JSON library finds these by argument look-up.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WrappedProgram, command, variables, folder, files, has_terminal)

namespace {

// The ways to the host that no namespace closes.
void filter_system_calls() {
  const std::unique_ptr<void, decltype(&seccomp_release)> filter(seccomp_init(SCMP_ACT_ALLOW),
                                                                 seccomp_release);
  bool is_whole = filter != nullptr;
  const auto refuse = [&](int call, int error, std::vector<scmp_arg_cmp> arguments = {}) {
    is_whole = is_whole && seccomp_rule_add_array(
                               filter.get(), SCMP_ACT_ERRNO(static_cast<unsigned>(error)), call,
                               static_cast<unsigned>(arguments.size()), arguments.data()) == 0;
  };
  // The kernel ignores the upper half of these arguments.
  for (const unsigned request : {TIOCSTI, TIOCLINUX})
    refuse(SCMP_SYS(ioctl), EPERM, {{1, SCMP_CMP_MASKED_EQ, UINT32_MAX, request}});
  refuse(SCMP_SYS(socket), EAFNOSUPPORT, {{0, SCMP_CMP_MASKED_EQ, UINT32_MAX, AF_VSOCK}});
  // io_uring makes sockets too, and the user's keyring may hold credentials.
  for (const int call :
       {SCMP_SYS(io_uring_setup), SCMP_SYS(keyctl), SCMP_SYS(add_key), SCMP_SYS(request_key)}) {
    refuse(call, ENOSYS);
  }
  // In namespaces of its own it could rename what is mounted read-only. seccomp cannot read the
  // arguments of the newer calls, and programs fall back from them.
  const auto with = [](unsigned argument, uint64_t bits) {
    return scmp_arg_cmp{argument, SCMP_CMP_MASKED_EQ, bits, bits};
  };
  for (const int call : {SCMP_SYS(unshare), SCMP_SYS(clone)})
    refuse(call, EPERM, {with(0, CLONE_NEWUSER)});
  constexpr int kOpenAt2 = 437;  // these two have one number everywhere
  constexpr int kChangeModeAt2 = 452;
  for (const int call : {SCMP_SYS(clone3), kOpenAt2, kChangeModeAt2}) refuse(call, ENOSYS);
  // A set-user-ID file would give the user's rights to whoever runs it on the host.
  for (const int call : {SCMP_SYS(chmod), SCMP_SYS(fchmod), SCMP_SYS(creat), SCMP_SYS(mknod)})
    refuse(call, EPERM, {with(1, S_ISUID)});
  for (const int call : {SCMP_SYS(fchmodat), SCMP_SYS(mknodat)})
    refuse(call, EPERM, {with(2, S_ISUID)});
  for (const unsigned makes : {unsigned{O_CREAT}, unsigned{O_TMPFILE}}) {
    refuse(SCMP_SYS(open), EPERM, {with(1, makes), with(2, S_ISUID)});
    refuse(SCMP_SYS(openat), EPERM, {with(2, makes), with(3, S_ISUID)});
  }
  if (!is_whole || seccomp_load(filter.get()) != 0)
    throw std::runtime_error("cannot install the seccomp filter");
}

WrappedProgram read_program(int channel, std::string& unread) {
  while (true) {
    WireReader reader(unread);
    const std::string bytes(reader.counted(4));
    if (reader.ok()) {
      unread.erase(0, unread.size() - reader.left());
      return nlohmann::json::from_cbor(bytes);
    }
    if (!read_some(channel, unread)) ::_exit(1);
  }
}

void write_files(const WrappedProgram& program) {
  for (const auto& [path, contents] : program.files) {
    try {
      std::filesystem::create_directories(std::filesystem::path(path).parent_path());
      replace_file(path, contents, 0600);
    } catch (const std::runtime_error& error) {
      warn(error.what());
    }
  }
}

[[noreturn]] void become(const WrappedProgram& program) {
  ::setpgid(0, 0);
  if (program.has_terminal) ::tcsetpgrp(STDIN_FILENO, ::getpid());
  std::ignore = std::signal(SIGPIPE, SIG_DFL);
  unblock_signals();
  ::clearenv();
  for (std::string_view value : program.variables) {
    const std::string name(take_until(value, '='));
    ::setenv(name.c_str(), std::string(value).c_str(), 1);
  }
  constexpr int kCannotRun = 126;
  constexpr int kNotFound = 127;
  try {
    check(::chdir(program.folder.c_str()), "enter " + quote(program.folder));
    replace_process(program.command);
  } catch (const std::system_error& error) {
    inform(error.what());
    if (error.code().value() == ENOENT) ::_exit(kNotFound);
  }
  ::_exit(kCannotRun);
}

void pass_on(int signal, pid_t program) {
  if (signal == SIGCONT) {
    ::kill(-1, signal);
    return;
  }
  const bool is_a_terminals =
      signal == SIGINT || signal == SIGQUIT || signal == SIGTSTP || signal == SIGWINCH;
  if (!is_a_terminals || ::kill(-program, signal) != 0) ::kill(program, signal);
}

void carry_out(char order, pid_t program, bool& is_frozen) {
  if (order == kFreeze || order == kThaw) is_frozen = order == kFreeze;
  if (order == SIGKILL) is_frozen = false;
  if (!is_frozen) pass_on(order == kThaw ? SIGCONT : order, program);
}

void reap(pid_t program, int channel, bool is_frozen, std::optional<int>& status) {
  int how = 0;
  for (pid_t ended = 0; (ended = ::waitpid(-1, &how, WNOHANG | WUNTRACED)) > 0;) {
    if (ended != program) continue;
    if (!WIFSTOPPED(how)) status = shell_status(how);
    if (is_frozen || status) continue;
    // The user is about to be told that it has stopped, which must then hold of all of it.
    ::kill(-1, SIGSTOP);
    write_all(channel, {&kProgramStopped, 1});
  }
}

}  // namespace

std::string encode(const WrappedProgram& program) {
  // Not JSON, since neither a file nor an argument need be UTF-8.
  std::string bytes;
  nlohmann::json::to_cbor(program, bytes);
  std::string counted;
  append_number(counted, bytes.size(), 4);
  return counted + bytes;
}

int run_as_init(int channel) {
  ::fcntl(channel, F_SETFD, FD_CLOEXEC);
  check(::prctl(PR_SET_DUMPABLE, 0, 0, 0, 0), "keep the program out of this process");
  // Outside it, the program could signal the user's own process group.
  check(::setsid(), "start a session");
  filter_system_calls();
  const SignalQueue signals({SIGCHLD, SIGTTOU});
  write_all(channel, {&kInitIsReady, 1});
  std::string unread;
  const WrappedProgram program = read_program(channel, unread);
  if (program.has_terminal) check(::ioctl(STDIN_FILENO, TIOCSCTTY, 0), "take the terminal");
  write_files(program);
  const pid_t child = check(::fork(), "start the program");
  if (child == 0) become(program);
  std::optional<int> status;
  for (bool is_frozen = false;;) {
    for (const char order : std::exchange(unread, {})) carry_out(order, child, is_frozen);
    // Its files go with this process, and in quarantine they are evidence.
    if (status && !is_frozen) return *status;
    // Again and again, since a timer that was set beforehand can send SIGCONT.
    if (is_frozen) ::kill(-1, SIGSTOP);
    constexpr int kRefreezeMs = 50;
    std::array<pollfd, 2> events = {pollfd{channel, POLLIN, 0}, pollfd{signals.fd(), POLLIN, 0}};
    ::poll(events.data(), events.size(), is_frozen ? kRefreezeMs : -1);
    if (events[0].revents != 0 && !read_some(channel, unread)) return 1;
    signals.next();
    reap(child, channel, is_frozen, status);
  }
}

}  // namespace weir
