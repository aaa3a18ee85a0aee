#include "cli/log_flags.hpp"

#include <algorithm>
#include <chrono>
#include <iostream>
#include <thread>

#include "base/diagnostics.hpp"
#include "base/fd.hpp"

namespace weir {
namespace {

constexpr auto kFollowInterval = std::chrono::milliseconds(50);

int64_t parse_moment(const std::string& text) {
  if (const auto time = parse_time(text)) return *time;
  try {
    const auto ago = std::chrono::system_clock::now() - std::chrono::seconds(parse_duration(text));
    return std::chrono::floor<std::chrono::milliseconds>(ago.time_since_epoch()).count();
  } catch (const InputError&) {
    throw InputError(
        quote(text) +
        " is not a time; write one such as 10m, 2h, 2030-01-31 or 2030-01-31T09:00:00Z");
  }
}

}  // namespace

LogSource::LogSource(CommandLine& line) : state_(line) {
  line.option("--log", path_, "FILE",
              "The log to read, with its rotated files; - is standard input");
}

LogReader LogSource::open(int64_t since, bool may_be_missing) const {
  const std::string path = path_ ? *path_ : state_.default_log().string();
  if (std::error_code none; !path_ && std::filesystem::exists(state_.wrap_log(), none))
    inform("weir wrap has also written a log of its own; read it with --log " +
           state_.wrap_log().string());
  LogReader reader(path, since);
  if (reader.exists()) return reader;
  const int error = errno;
  if (error != ENOENT || !may_be_missing)
    throw InputError("cannot read the log " + quote(path) + ": " + error_text(error));
  inform("nothing has been logged yet in " + path);
  return reader;
}

LogFlags::LogFlags(CommandLine& line) : source_(line) {
  line.option("--sandbox", sandboxes_, "NAME", "Only this sandbox, by name, ID or address");
  line.option("--host", host_texts_, "HOST", "Only this host, written as for --allow");
  line.option("--since", since_text_, "TIME",
              "Only from then on: a time back such as 10m, a date, or a time in RFC 3339");
  line.option("--until", until_text_, "TIME", "Only up to then");
}

void LogFlags::parse_filters() {
  if (since_text_) since_ = parse_flag("--since", *since_text_, parse_moment);
  if (until_text_) until_ = parse_flag("--until", *until_text_, parse_moment);
  for (const std::string& text : host_texts_) {
    hosts_.push_back(parse_flag(
        "--host", text, [](const std::string& rule) { return parse_rule(rule, Action::deny); }));
  }
}

bool LogFlags::wants(const Entry& entry) const {
  constexpr size_t kMinIdLength = 12;
  const auto is_it = [&](const std::string& name) {
    return name == entry.container_name || name == entry.source_ip ||
           (name.size() >= kMinIdLength && entry.container_id.starts_with(name));
  };
  const bool is_kept = keeps_policies_ && entry.policy;
  // Under `serve`, one policy is every client's.
  if (is_kept && entry.sandbox().empty()) return true;
  if (!sandboxes_.empty() && std::ranges::none_of(sandboxes_, is_it)) return false;
  if (is_kept) return true;
  if (since_text_ || until_text_) {
    const int64_t time = parse_time(entry.timestamp).value_or(0);
    // What began earlier may have gone on into the period.
    if (time + static_cast<int64_t>(entry.duration / 1'000'000) < since_ || time > until_)
      return false;
  }
  if (hosts_.empty()) return true;
  std::string name(entry.host());
  if (name.starts_with(kRedacted)) name.replace(0, kRedacted.size(), "_");
  const auto port = static_cast<uint16_t>(entry.port);
  const auto host = Host::parse_name(name);
  const auto address = IpAddress::parse(entry.destination_ip);
  return (host && covers(hosts_, *host, port)) || (address && covers(hosts_, Host(*address), port));
}

LogReader LogFlags::open(Manner manner) {
  parse_filters();
  const bool follows = manner == Manner::following;
  return source_.open(follows && !since_text_ ? INT64_MAX : since_,
                      follows || source_.is_default());
}

void LogFlags::read(LogReader reader, const Visit& visit, Manner manner) const {
  const bool follows = manner == Manner::following;
  Progress progress(reader, manner == Manner::with_progress);
  EntryParser parser;
  const auto take = [&](std::string_view line, bool is_whole) {
    const Entry* entry = parser.parse(line);
    if (entry != nullptr && wants(*entry)) visit(*entry, line);
    if (entry != nullptr || !is_whole || trim(line).empty()) return;
    progress.erase();
    warn(reader.place() + ": not a record: " + quote(line.substr(0, 80)));
  };
  while (std::cout) {
    if (const auto line = reader.next_line()) {
      take(*line, true);
      progress.count_line();
      if (follows && reader.is_pipe()) std::cout.flush();
    } else if (follows && !reader.is_pipe()) {
      std::cout.flush();
      std::this_thread::sleep_for(kFollowInterval);
    } else {
      take(reader.take_rest(), false);
      break;
    }
  }
}

Progress::Progress(const LogReader& reader, bool wanted)
    : reader_(reader), enabled_(wanted && ::isatty(STDERR_FILENO) != 0) {}

void Progress::count_line() {
  constexpr uint64_t kLinesBetween = 50'000;
  if (!enabled_ || ++lines_ % kLinesBetween != 0) return;
  shown_ = true;
  std::cerr << "\rReading the log: " << lines_ << " records";
  if (!reader_.is_pipe()) std::cerr << ", " << reader_.percent_read() << '%';
}

void Progress::erase() {
  if (std::exchange(shown_, false)) std::cerr << '\r' << std::string(60, ' ') << '\r';
}

}  // namespace weir
