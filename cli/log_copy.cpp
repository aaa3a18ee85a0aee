// The three helpers by which the log reaches the state folder: see docker/log_place.hpp.

#include <sys/stat.h>

#include <thread>

#include "audit/entry.hpp"
#include "audit/log_file.hpp"
#include "audit/log_reader.hpp"
#include "base/files.hpp"
#include "cli/commands.hpp"
#include "cli/shared_flags.hpp"
#include "docker/gateway_settings.hpp"
#include "docker/log_place.hpp"
#include "isolation/namespace.hpp"

namespace weir {
namespace {

constexpr std::string_view kEndOfFeed = "end";

std::string last_record(const std::string& path) {
  std::string last;
  EntryParser parser;
  // The rotated files only if the current one has none.
  for (const int64_t since : {INT64_MAX, int64_t{0}}) {
    LogReader reader(path, since);
    while (const auto line = reader.next_line()) {
      if (parser.parse(*line) != nullptr) last = *line;
    }
    if (!last.empty()) break;
  }
  return last;
}

Rotation rotation_of(const GatewaySettings& settings) {
  CommandLine line("up", {}, {}, settings.limit_flags);
  const RecordingFlags recording(line, kSandboxLogRate);
  const ShareFlags share(line, kSandboxShare);
  const CacheFlag cache(line);
  line.parse();
  return recording.log().rotation;
}

// A follower gives up at once, since the writer is most likely another follower.
void open_when_free(std::optional<LogFile>& file, const StateFlag& state, bool follows) {
  constexpr int kMaxTries = 100;
  const Rotation rotation = rotation_of(GatewaySettings::remembered(state.folder()));
  for (int tries = 1; !file; ++tries) {
    try {
      file.emplace(state.default_log(), rotation);
    } catch (const LogInUse&) {
      if (follows || tries == kMaxTries) throw;
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
  }
}

}  // namespace

int owner_command(CommandLine& line) {
  std::string mark;
  line.option("--mark", mark, "NAME", "A file that the log's folder must hold");
  line.parse();
  struct stat folder{};
  const bool is_ours = ::access((std::filesystem::path(kLogFolder) / mark).c_str(), F_OK) == 0 &&
                       ::stat(kLogFolder, &folder) == 0;
  write_all(STDOUT_FILENO, (is_ours ? Account{folder.st_uid, folder.st_gid}.text() : "") + "\n");
  return 0;
}

int feed_log_command(CommandLine& line) {
  std::string owner;
  bool follows = false;
  line.option("--account", owner, "USER:GROUP", "Who writes the log");
  line.flag("--follow", follows, "Go on until the input closes");
  line.parse();
  const Account account = Account::parse(owner);
  check(::chown(kLogFolder, account.user, account.group), "hand the log to the gateway");
  give_up_rights(account);
  std::string unread;
  const std::string last = read_line(STDIN_FILENO, unread).value_or("");
  const std::string path = std::filesystem::path(kLogFolder) / kLogName;
  if (std::filesystem::is_empty(kLogFolder))
    replace_file(path, last.empty() ? "" : last + "\n", 0600);
  EntryParser parser;
  const Entry* entry = parser.parse(last);
  const uint64_t copied = entry != nullptr ? entry->sequence : 0;
  LogReader reader(path, 0);
  constexpr int kLookIntervalMs = 20;
  for (pollfd closed{STDIN_FILENO, POLLIN, 0}; closed.revents == 0;
       ::poll(&closed, 1, kLookIntervalMs)) {
    while (const auto record = reader.next_line()) {
      entry = parser.parse(*record);
      if (entry != nullptr && entry->sequence > copied)
        write_all(STDOUT_FILENO, std::string(*record) + "\n");
    }
    if (!follows) break;
  }
  write_all(STDOUT_FILENO, std::string(kEndOfFeed) + "\n");
  return 0;
}

int copy_log_command(CommandLine& line) {
  bool follows = false;
  line.flag("--follow", follows, "Go on until the feed ends");
  const StateFlag state(line);
  line.parse();
  std::optional<LogFile> file;
  open_when_free(file, state, follows);
  const Engine engine;
  LogFeed feed(Installation(engine, state.folder()), follows);
  if (follows) lift_silence_limit();
  const std::string failure = "cannot copy the log from the engine";
  feed.records.send(last_record(state.default_log()) + "\n", failure);
  for (std::string record; (record = feed.records.expect_line(failure)) != kEndOfFeed;) {
    record += '\n';
    if (!file->prepare() || file->append(record) != record.size()) check(-1, "write the log");
  }
  return 0;
}

}  // namespace weir
