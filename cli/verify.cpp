// weir logs verify, logs key and logs checkpoint.

#include <iostream>

#include "audit/checkpoint_check.hpp"
#include "audit/log_check.hpp"
#include "base/files.hpp"
#include "certs/signing_key.hpp"
#include "cli/commands.hpp"
#include "cli/log_flags.hpp"
#include "policy/loading/source_text.hpp"

namespace weir {
namespace {

class KeyFlag {
 public:
  explicit KeyFlag(CommandLine& line) {
    line.option("--key", file_, "FILE",
                "The key that signs the log (default: seal.key in the state folder)");
  }
  bool given() const { return file_.has_value(); }
  std::string read(const StateFlag& state) const {
    return read_signing_key(file_ ? std::filesystem::path(*file_)
                                  : state.folder() / kSigningKeyFile);
  }

 private:
  std::optional<std::string> file_;
};

// One JSON object, in any layout, or one on each line.
std::vector<Checkpoint> checkpoints_in(const std::string& file, const CheckpointKey& key) {
  const std::string text = clean_text(read_file(file));
  EntryParser parser;
  std::vector<Checkpoint> found;
  for (const std::string_view each :
       parser.parse(text) != nullptr ? std::vector<std::string_view>{text} : split(text, '\n')) {
    const Entry* entry = parser.parse(each);
    if (entry == nullptr || entry->checkpoint.first == 0) continue;
    if (!key.has_signed(entry->checkpoint))
      throw InputError("this key did not sign the checkpoint at record " +
                       std::to_string(entry->sequence));
    found.push_back(entry->checkpoint);
  }
  if (found.empty())
    throw InputError(quote(file) + " holds no checkpoint; weir logs checkpoint prints one");
  return found;
}

class Verification {
 public:
  explicit Verification(LogReader reader) : reader_(std::move(reader)), progress_(reader_, true) {}

  void use_signing_key(const std::string& key) {
    seals_.emplace(key, reader_, [this](const std::string& place, const std::string& problem) {
      report(place, problem);
    });
  }
  void use_checkpoints(const CheckpointKey& key, const std::vector<Checkpoint>& held) {
    checkpoints_.emplace(key, held,
                         [this](const std::string& problem) { report(reader_.place(), problem); });
    holds_some_ = !held.empty();
  }
  int run() {
    read();
    progress_.erase();
    if (problems_ == 0) return seals_ ? conclude(seals_->verifier()) : conclude(*checkpoints_);
    std::cout << "The log is NOT intact: " << problems_
              << (problems_ == 1 ? " problem.\n" : " problems.\n");
    if (seals_ && seals_->verifier().sound() == 0 && seals_->found_a_wrong_signature())
      std::cout << "No seal holds, so this may be the wrong key.\n";
    return 1;
  }

 private:
  void report(const std::string& place, const std::string& problem) {
    constexpr uint64_t kMaxShown = 100;
    if (++problems_ > kMaxShown) return;
    progress_.erase();
    std::cout << printable(place) << ": " << problem << '\n';
  }
  void read() {
    for (auto text = reader_.next_line(); text; text = reader_.next_line()) {
      if (seals_) seals_->add(*text);
      if (checkpoints_) checkpoints_->add(*text);
      progress_.count_line();
    }
    const std::string_view rest = reader_.take_rest();
    if (seals_) seals_->finish(rest);
    if (!checkpoints_) return;
    if (EntryParser().parse(rest) != nullptr) checkpoints_->add(rest);
    checkpoints_->finish();
  }
  template <class Check>
  int conclude(const Check& check) const {
    if (check.first() == 0) {
      std::cout << (seals_ ? "The log has no record.\n" : "The log has no checkpoint.\n");
      return 1;
    }
    std::cout << "Records " << check.first() << " to " << check.last() << " are intact.\n";
    const auto remarks = checkpoints_ ? checkpoints_->remarks() : std::vector<std::string>();
    for (const std::string& remark : remarks) std::cout << remark << '\n';
    if (!check.ends_with_a_stop()) {
      std::cout << "The last is no clean stop: the gateway is running or has crashed, or the end "
                   "was cut off"
                << (holds_some_ ? " after your checkpoint.\n" : ".\n");
    }
    return 0;
  }

  LogReader reader_;
  Progress progress_;
  std::optional<LogCheck> seals_;
  std::optional<CheckpointCheck> checkpoints_;
  uint64_t problems_ = 0;
  bool holds_some_ = false;
};

}  // namespace

int verify_command(CommandLine& line) {
  std::optional<std::string> public_key_file;
  std::vector<std::string> checkpoint_files;
  const KeyFlag key_flag(line);
  line.option("--public-key", public_key_file, "FILE",
              "In place of that key, what weir logs key printed");
  line.option("--checkpoint", checkpoint_files, "FILE",
              "What weir logs checkpoint printed earlier; the log must still reach it");
  const LogSource source(line);
  line.parse();
  if (key_flag.given() && public_key_file) throw InputError("give --key or --public-key, not both");

  const std::string key = public_key_file ? "" : key_flag.read(source.state());
  const auto read_public_key = [](const std::string& file) {
    return CheckpointKey::from_public_pem(clean_text(read_file(file, 1)));
  };
  const CheckpointKey public_key =
      public_key_file ? parse_flag("--public-key", *public_key_file, read_public_key)
                      : CheckpointKey::of_signing_key(key);
  std::vector<Checkpoint> held;
  for (const std::string& file : checkpoint_files) {
    parse_flag("--checkpoint", file, [&](const std::string&) {
      std::ranges::move(checkpoints_in(file, public_key), std::back_inserter(held));
    });
  }
  Verification verification(source.open(0, false));
  if (!public_key_file) verification.use_signing_key(key);
  if (public_key_file || !held.empty()) verification.use_checkpoints(public_key, held);
  return verification.run();
}

int public_key_command(CommandLine& line) {
  const KeyFlag key(line);
  const StateFlag state(line);
  line.parse();
  std::cout << CheckpointKey::of_signing_key(key.read(state)).public_pem();
  return 0;
}

int checkpoint_command(CommandLine& line) {
  const LogSource source(line);
  line.parse();
  Checkpoint latest;
  EntryParser parser;
  // The rotated files only if the current one has none.
  for (const int64_t since : {INT64_MAX, int64_t{0}}) {
    LogReader reader = source.open(since, since != 0);
    while (const auto text = reader.next_line()) {
      const Entry* entry = parser.parse(*text);
      if (entry != nullptr && entry->checkpoint.first != 0) latest = entry->checkpoint;
    }
    if (latest.first == 0) continue;
    std::cout << printable(R"({"event":{"sequence":)" + std::to_string(latest.last) +
                           R"(},"weir":{)" + latest.member() + "}}")
              << '\n';
    return 0;
  }
  throw std::runtime_error("the log has no checkpoint");
}

}  // namespace weir
