#include "audit/log_file.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <utility>

#include "audit/entry.hpp"
#include "audit/log_reader.hpp"
#include "audit/signer.hpp"
#include "base/diagnostics.hpp"
#include "base/text.hpp"

namespace weir {
namespace {

constexpr int kOpening = O_APPEND | O_CREAT | O_CLOEXEC;
// A reader that takes nothing for this long counts as stuck.
constexpr int kPipePatienceMs = 100;

// Notes in `tail` what a line shows, which follows those that it has seen.
void extend_tail(std::string_view line, EntryParser& parser, LogFile::Tail& tail) {
  std::string_view after_the_record = line;
  for (const std::string_view piece : between_zeros(line)) {
    const Entry* entry = parser.parse(piece);
    if (entry == nullptr) continue;
    tail.sequence = entry->sequence;
    tail.signature = Signer::link_of(piece).value_or(Signer::Link()).signature;
    if (entry->checkpoint.first != 0) tail.checkpoint_link = entry->checkpoint.link();
    tail.timestamp = entry->timestamp;
    tail.was_a_stop = entry->action == "gateway-stopped";
    after_the_record = {piece.end(), line.end()};
  }
  // Zeros after a stop are what a later gateway wrote.
  if (after_the_record.find('\0') != std::string_view::npos) tail.was_a_stop = false;
}

LogFile::Tail tail_of(LogPart& part) {
  EntryParser parser;
  LogFile::Tail tail;
  while (const auto line = part.next_line()) extend_tail(*line, parser, tail);
  extend_tail(part.take_rest(), parser, tail);
  return tail;
}

// For a log that has no record near its end, which is empty or has lost much.
LogFile::Tail search_for_tail(const std::string& path) {
  auto parts = rotated_parts(path);
  if (auto live = LogPart::open(path)) parts.push_back(std::move(live));
  for (bool lost_nothing = true; !parts.empty(); parts.pop_back()) {
    LogFile::Tail tail = tail_of(*parts.back());
    tail.was_a_stop = tail.was_a_stop && lost_nothing;
    if (tail.sequence != 0) return tail;
    lost_nothing = lost_nothing && parts.back()->line_number() == 0;
  }
  return {};
}

bool has_signature(LogPart& part) {
  const auto is_signed = [](std::string_view line) {
    return std::ranges::any_of(between_zeros(line), [](std::string_view piece) {
      return Signer::link_of(piece).has_value();
    });
  };
  while (const auto line = part.next_line()) {
    if (is_signed(*line)) return true;
  }
  return is_signed(part.take_rest());
}

}  // namespace

bool has_signed_records(const std::string& path) {
  struct stat status{};
  const bool exists = ::stat(path.c_str(), &status) == 0;
  if (path == "-" || (exists && !S_ISREG(status.st_mode))) return false;
  if (exists && status.st_size > 0) {
    const auto live = LogPart::open(path);
    if (!live) throw InputError("cannot read the log " + quote(path) + ": " + error_text(errno));
    if (has_signature(*live)) return true;
  }
  return std::ranges::any_of(rotated_parts(path),
                             [](const auto& part) { return has_signature(*part); });
}

LogFile::LogFile(const std::string& path, Rotation rotation)
    : rotation_(rotation), full_at_(rotation.size) {
  if (path == "-") {
    fd_ = ::dup(STDOUT_FILENO);
    return;
  }
  // A pipe that we also held open for reading would never tell us that its reader had gone.
  struct stat status{};
  const bool regular = ::stat(path.c_str(), &status) != 0 || S_ISREG(status.st_mode);
  fd_ = regular ? open_locked(path, O_RDWR) : ::open(path.c_str(), O_WRONLY | kOpening, 0600);
  if (fd_ < 0 && errno == EBUSY) {
    throw LogInUse("another weir is writing the log " + quote(path) +
                   "; give this one its own with --log or --state");
  }
  if (fd_ < 0) throw InputError("cannot write the log " + quote(path) + ": " + error_text(errno));
  if (!regular) return;
  path_ = path;
  // Such as /dev/stdout, where it is the link that would be renamed.
  if (::lstat(path.c_str(), &status) == 0 && S_ISLNK(status.st_mode)) rotation_.size = 0;
  read_tail();
}

LogFile::~LogFile() { ::close(fd_); }

// The name's lock outlasts a move of the file. The file's own holds against a writer that knows it
// by another name, or takes no other lock.
int LogFile::open_locked(const std::string& path, int access) {
  if (name_lock_.take(path)) {
    const int fd = ::open(path.c_str(), access | kOpening, 0600);
    if (fd < 0 || ::flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return fd;
    ::close(fd);
  }
  errno = EBUSY;  // EWOULDBLOCK is EAGAIN, which stands for a pipe's stuck reader
  return -1;
}

void LogFile::read_tail() {
  const off_t size = ::lseek(fd_, 0, SEEK_END);
  const off_t length = std::clamp<off_t>(size, 0, LogPart::kMaxLineLength);
  std::string end(static_cast<size_t>(length), '\0');
  if (::pread(fd_, end.data(), end.size(), size - length) != length) end.clear();
  EntryParser parser;
  for (const std::string_view line : split(end, '\n')) extend_tail(line, parser, tail_);

  // The start of a record that a crash cut off would trip up every reader. Zeros stay, since they
  // are all that shows a loss.
  const std::string_view rest = std::string_view(end).substr(end.rfind('\n') + 1);
  constexpr std::string_view kStart = R"({"@timestamp":")";
  const bool is_torn = (rest.starts_with(kStart) || kStart.starts_with(rest)) &&
                       rest.find('\0') == std::string_view::npos && parser.parse(rest) == nullptr;
  const bool lacks_a_line_end =
      !rest.empty() && (!is_torn || ::ftruncate(fd_, size - std::ssize(rest)) != 0);

  if (tail_.sequence == 0) tail_ = search_for_tail(path_);
  tail_.lacks_a_line_end = lacks_a_line_end;
}

bool LogFile::rotate() {
  const auto numbered = [&](uint64_t number) {
    return number == 0 ? path_ : path_ + "." + std::to_string(number);
  };
  uint64_t count = 0;
  while (::access(numbered(count + 1).c_str(), F_OK) == 0) ++count;
  for (uint64_t number = count + 1; number-- > 0;) {
    const int result = number >= rotation_.kept
                           ? ::unlink(numbered(number).c_str())
                           : std::rename(numbered(number).c_str(), numbered(number + 1).c_str());
    if (result != 0) return false;
  }
  return true;
}

bool LogFile::prepare() {
  if (path_.empty()) return true;
  struct stat named{};
  struct stat held{};
  if (::stat(path_.c_str(), &named) == 0 && ::fstat(fd_, &held) == 0 &&
      named.st_dev == held.st_dev && named.st_ino == held.st_ino) {
    size_ = static_cast<uint64_t>(held.st_size);
    if (room() > 0) return true;
    if (!rotate()) {
      // A file that grows is better than records that are lost.
      full_at_ = size_ + rotation_.size;
      return true;
    }
  }
  return reopen();
}

bool LogFile::reopen() {
  const int fresh = open_locked(path_, O_WRONLY);
  const bool was_locked_out = std::exchange(is_locked_out_, fresh < 0 && errno == EBUSY);
  if (is_locked_out_ && !was_locked_out) {
    warn("another weir is writing the log " + quote(path_) +
         ", or something else has locked it; this one writes nothing until it is free");
    errno = EBUSY;
  }
  if (fresh < 0) return false;
  ::close(std::exchange(fd_, fresh));
  size_ = static_cast<uint64_t>(::lseek(fd_, 0, SEEK_END));
  full_at_ = rotation_.size;
  return true;
}

uint64_t LogFile::room() const {
  return path_.empty() || rotation_.size == 0 ? UINT64_MAX : full_at_ - std::min(size_, full_at_);
}

// In pieces that a pipe with room takes whole, so that no write blocks.
size_t LogFile::append_to_pipe(std::string_view bytes) const {
  size_t done = 0;
  while (done < bytes.size()) {
    pollfd room{fd_, POLLOUT, 0};
    errno = EAGAIN;
    if (::poll(&room, 1, kPipePatienceMs) == 0) break;
    std::string_view piece = bytes.substr(done, PIPE_BUF);
    if (const size_t end = piece.rfind('\n'); end != std::string_view::npos)
      piece = piece.substr(0, end + 1);
    const ssize_t written = ::write(fd_, piece.data(), piece.size());
    if (written < 0 && errno != EINTR) break;
    if (written > 0) done += static_cast<size_t>(written);
  }
  return done;
}

size_t LogFile::append(std::string_view bytes) {
  if (path_.empty()) return append_to_pipe(bytes);
  size_t done = 0;
  while (done < bytes.size()) {
    const ssize_t written = ::write(fd_, bytes.data() + done, bytes.size() - done);
    if (written < 0 && errno != EINTR) break;
    if (written > 0) done += static_cast<size_t>(written);
  }
  if (done < bytes.size()) {
    const int error = errno;
    const size_t whole = bytes.substr(0, done).rfind('\n') + 1;
    if (::ftruncate(fd_, static_cast<off_t>(size_ + whole)) == 0) done = whole;
    errno = error;
  }
  size_ += done;
  return done;
}

}  // namespace weir
