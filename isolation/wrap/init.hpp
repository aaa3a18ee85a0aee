#pragma once

#include <map>
#include <string>
#include <vector>

namespace weir {

struct WrappedProgram {
  std::vector<std::string> command;
  std::vector<std::string> variables;  // NAME=VALUE, and it has no others
  std::string folder;
  // By absolute path. They are written from inside, where no link can lead to the host.
  std::map<std::string, std::string> files;
  bool has_terminal = false;  // its standard input, which is its own
};

std::string encode(const WrappedProgram& program);

// What the first process says on its channel. It hears a program, as counted bytes, and then the
// number of a signal in each byte.
inline constexpr char kInitIsReady = 'r';
inline constexpr char kProgramStopped = 's';
// In place of a signal. While it is frozen, the sandbox is passed no signal but SIGKILL.
inline constexpr char kFreeze = 'f';
inline constexpr char kThaw = 't';

// The life of a wrapped sandbox's first process. Gives the program's status. When it ends, which it
// also does once the channel closes, the kernel ends all the others.
int run_as_init(int channel);

}  // namespace weir
