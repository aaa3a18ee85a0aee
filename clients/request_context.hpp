#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "audit/open_record.hpp"
#include "clients/budgets/ledger_wait.hpp"
#include "clients/fault.hpp"
#include "clients/findings.hpp"
#include "clients/sandbox.hpp"
#include "policy/address_class.hpp"
#include "policy/limits.hpp"
#include "policy/parent_proxy.hpp"

namespace weir {

class PackageCache;

// What the requests of one thread have in common. None of it is a socket.
struct RequestEnvironment {
  Recorder& recorder;
  Limiter& limiter;
  CpuAllowance& cpu;
  const ClosedAddresses& closed;
  const ParentProxy* parent = nullptr;
  FindAdvisories advisories{};
  // The sandbox has a new question, or has been put in quarantine. It does not wait.
  std::function<void(std::shared_ptr<Sandbox>)> on_news{};
  PackageCache* cache = nullptr;
};

// One request, tunnel or DNS query: who asks, for what, the verdict, what it may spend, and the
// record. Every way in is judged and recorded here.
class RequestContext {
 public:
  // How its destination is reached. Only a direct way has an address that is weir's to judge.
  enum class Way : uint8_t { direct, parent, host_service };

  RequestContext(const RequestEnvironment& environment, Client client, std::string_view action);
  RequestContext(const RequestContext&) = delete;
  RequestContext& operator=(const RequestContext&) = delete;
  ~RequestContext();

  // Applies the policy of this moment, and scans and counts the name. The target's request must
  // outlive the context. Here and below, nothing means that it may go on.
  [[nodiscard]] std::optional<Refusal> judge(const Target& target);
  // For each address that the judged target could be reached at.
  [[nodiscard]] std::optional<Refusal> judge_address(const IpAddress& address) const;
  // Applies the rules and budgets of a policy that has come since. Its secrets and patterns are for
  // the next request, since a scan cannot change in the middle.
  [[nodiscard]] std::optional<Refusal> judge_again();

  // Until the next judge().
  void withdraw_verdict() { is_judged_ = false; }

  // Whether a person may be asked about this refusal of the judged target.
  bool may_ask(const Refusal& refusal) const;
  // From the next judge() on, it needs no allow rule.
  void approve_once(Passage passage, const std::string& question, const std::string& user);
  bool is_quarantined() const { return client_.sandbox->quarantine.holds(client_.own_address()); }
  // For a finding that blocks.
  void respond_to(const Finding& finding);
  void tell_the_gateway() const;

  // Charges the budgets. Sets `granted`, where it is given.
  [[nodiscard]] std::optional<Refusal> spend(uint64_t bytes, Terms terms,
                                             uint64_t* granted = nullptr);
  // Before spend() and judge(). True if the ledger is being asked, and the caller must yield.
  bool draws_for(uint64_t bytes, Terms terms);
  bool draws_for(const Target& target);
  Refusal over_budget(const Limit& limit, std::string cause) const;
  bool is_budgeted() const { return !limits_.empty(); }
  Permit acquire(Limiter::Kind kind) const {
    return environment_.limiter.acquire(client_.id, kind);
  }
  CpuAllowance& cpu() const { return environment_.cpu; }
  // One of the limiter's refusals, with this request as its subject.
  Refusal about_this(Refusal refusal) const;
  // Whatever takes more memory now must end.
  bool is_out_of_memory() const { return environment_.limiter.is_out_of_memory(client_.id); }
  Refusal out_of_memory() const { return about_this(environment_.limiter.out_of_memory()); }

  void note_destination(const Host& host, uint16_t port);
  void note_address(const IpAddress& address) {
    if (way_ == Way::direct) record_.destination_ip = address;
  }
  // The summary is the one at the end of `weir run`.
  void note_refusal(const Refusal& refusal, bool in_summary = true);
  // Says of an allowed attempt why it may not work. The text holds nothing of the sandbox's own.
  void remark(const std::string& text, bool in_summary = true);
  // The first fault or refusal stands.
  void note_fault(const Fault& fault);

  const RequestEnvironment& environment() const { return environment_; }
  const Client& client() const { return client_; }
  // As it was first judged under, for secrets and patterns.
  const Policy& policy() const { return *policy_; }
  // As it was last judged under.
  const Policy& rules() const { return *rules_; }
  const Target& target() const { return target_; }
  const Verdict& verdict() const { return verdict_; }
  ScanMode scan_mode() const { return mode_; }
  bool scans() const { return mode_ != ScanMode::off; }
  Way way() const { return way_; }
  Findings& findings() { return findings_; }
  OpenRecord& record() { return record_; }

 private:
  void scan_name();
  std::optional<Refusal> apply_rules();
  std::optional<Refusal> spend_on_url();
  Refusal refusal_by_rules() const;
  Refusal refusal_by_quarantine() const;
  Refusal redacted(Refusal refusal) const;

  const RequestEnvironment& environment_;
  Client client_;
  std::shared_ptr<const Policy> policy_;
  std::shared_ptr<const Policy> rules_;  // that the verdict points into
  std::optional<Host> host_;
  Target target_{};
  Verdict verdict_;
  ScanMode mode_ = ScanMode::block;
  Way way_ = Way::direct;
  std::vector<Limit> limits_;
  bool is_judged_ = false;
  LedgerWait ledger_wait_;
  Findings findings_{*this};
  OpenRecord record_;
};

}  // namespace weir
