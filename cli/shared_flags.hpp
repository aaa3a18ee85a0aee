#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>

#include "audit/log_writer.hpp"
#include "certs/authority.hpp"
#include "cli/command_line.hpp"
#include "clients/limiter.hpp"
#include "clients/packages/advisory_store.hpp"
#include "policy/loading/load.hpp"
#include "policy/parent_proxy.hpp"

namespace weir {

// Groups of flags that several commands take. Make them before parse(), and read them after it.

inline constexpr const char* kDefaultListen = "127.0.0.1:3128";

class StateFlag {
 public:
  explicit StateFlag(CommandLine& line);

  std::filesystem::path folder() const;
  std::filesystem::path default_log() const;
  // For `weir wrap`, while another gateway writes that one.
  std::filesystem::path wrap_log() const { return folder() / "log/wrap.jsonl"; }
  std::filesystem::path advisories() const { return folder() / kAdvisoriesFolder; }
  // Brings the indexes of the policy's advisories up to date, for an engine's gateway.
  void index_advisories(const Policy& policy) const;
  // As `weir lint` would run them.
  void warn_of_failed_tests(const Policy& policy) const;
  // Makes the folder and its log folder, for their owner alone.
  void create() const;
  // Made on first use.
  AuthorityPem authority() const;

 private:
  std::string given_;
};

class PolicyFlags {
 public:
  struct Loaded {
    PolicySource source;
    std::shared_ptr<const Policy> policy;
  };

  enum class Use : uint8_t { to_read, to_enforce, to_launch };

  explicit PolicyFlags(CommandLine& line, Use use = Use::to_read);

  void set_file(const std::string& file);
  // Says so if the policy allows nothing, where it will be used.
  Loaded load(const Gathering& gathering = {}, bool will_be_used = true) const;
  bool given() const {
    return file_ || !rules_.empty() || !presets_.empty() || !secrets_.empty() || agent_;
  }
  // With Use::to_launch.
  const std::optional<std::string>& notify_command() const { return notify_; }
  bool trusts_commands() const { return trusts_commands_; }
  // For the sandbox in which this agent logs in.
  void set_login(const std::string& agent);

 private:
  uint64_t ask_seconds() const;

  std::optional<std::string> file_;
  std::vector<std::string> rules_;
  std::vector<std::string> presets_;
  std::vector<std::string> secrets_;
  std::optional<std::string> agent_;
  std::optional<std::string> min_age_;
  std::optional<std::string> ask_limit_;
  std::optional<std::string> notify_;
  bool asks_ = false;
  bool report_only_ = false;
  bool trusts_commands_ = false;
  bool stores_login_ = false;
};

// Warns if an allow rule is only a preset's name, and so stands for a host of that name.
void hint_at_preset(const std::string& rule);

class CeilingFlag {
 public:
  explicit CeilingFlag(CommandLine& line);

  // The source is the flag's, and empty without it. The policy has the machine's ceiling above it,
  // or is that one; with neither it is null.
  PolicyFlags::Loaded load() const;

 private:
  std::optional<std::string> file_;
};

// How a gateway keeps its log, and where it reports on itself.
class RecordingFlags {
 public:
  RecordingFlags(CommandLine& line, std::string default_rate);

  // With no path and no key.
  LogOptions log() const;
  std::optional<Endpoint> admin() const;
  bool verbose() const { return verbose_; }
  // Those of the log that were given.
  std::vector<std::string> words() const;

 private:
  std::optional<std::string> size_;
  std::optional<std::string> kept_;
  std::optional<std::string> rate_;
  std::optional<std::string> admin_;
  bool verbose_ = false;
  std::string default_rate_;
};

// Sandboxes share a disk. Behind one address of `serve` there may be a whole machine.
inline constexpr const char* kSandboxLogRate = "1MiB";
inline constexpr const char* kServeLogRate = "8MiB";

// How much of the gateway each sandbox may take.
class CacheFlag {
 public:
  explicit CacheFlag(CommandLine& line);

  // 0 for no cache.
  uint64_t capacity() const;

 private:
  std::optional<std::string> size_;
};

class ShareFlags {
 public:
  ShareFlags(CommandLine& line, const ShareLimits& defaults);

  ShareLimits limits() const;
  // Those that were given.
  std::vector<std::string> words() const;

 private:
  ShareLimits defaults_;
  std::optional<std::string> connections_;
  std::optional<std::string> streams_;
  std::optional<std::string> dns_rate_;
  std::optional<std::string> memory_;
};

class UpstreamFlags {
 public:
  explicit UpstreamFlags(CommandLine& line);

  std::optional<Endpoint> resolver() const;
  // 0 if not given.
  size_t threads() const;
  // From --upstream-ca, as PEM.
  std::string extra_roots() const;
  // Empty if not given.
  std::string parent_url() const;
  static std::string parent_url_in(const std::string& flag);
  const std::vector<std::string>& parent_exclusions() const { return exclusions_; }
  std::optional<ParentProxy> parent() const;

 private:
  std::optional<std::string> resolver_;
  std::optional<std::string> threads_;
  std::vector<std::string> root_files_;
  std::optional<std::string> parent_;
  std::vector<std::string> exclusions_;
};

}  // namespace weir
