#include "gateway/leases.hpp"

#include <algorithm>

#include "base/files.hpp"
#include "clients/relays.hpp"
#include "gateway/saved_sandbox.hpp"
#include "gateway/status.hpp"
#include "policy/host_service.hpp"
#include "policy/loading/grants.hpp"
#include "policy/loading/secrets.hpp"

namespace weir {
namespace {

bool has_ended(const Grant& grant) {
  return grant.ends_at != 0 && grant.ends_at <= unix_milliseconds();
}

std::string caveat_on_relays(const Sandbox& sandbox) {
  for (const uint16_t port : host_service_ports(sandbox.policy.load()->rules())) {
    if (!std::filesystem::exists(sandbox.relay_folder + "/" +
                                 host_service_socket(sandbox.id, port)))
      return "port " + std::to_string(port) +
             " of the host stays closed: its rule must be there when the sandbox starts";
  }
  return {};
}

}  // namespace

std::shared_ptr<const Policy> Leases::load(const PolicySource& source) const {
  auto policy = pool_.load(source);
  gateway_.load_advisories(*policy);
  for (const Secret& secret : policy->secrets()) {
    if (secret.value.empty() && !secret.is_optional && secret.login().empty())
      throw InputError("the gateway has no value for the secret " + secret.name);
  }
  return policy;
}

PolicySchedule::Term Leases::term_of(const PolicySource& source, bool must_load) const {
  PolicySchedule::Term term;
  for (const Grant& grant : source.grants) {
    if (grant.ends_at != 0 && (term.ends_at == 0 || grant.ends_at < term.ends_at))
      term.ends_at = grant.ends_at;
  }
  try {
    term.policy = load(source);
  } catch (const InputError&) {
    if (must_load) throw;
    // What is left could only be enforced beside a grant that has ended.
    term.policy = load({});
  }
  return term;
}

// The policy now, the one after the next grant ends, and one with no grant that ends. The last is
// reached early only if two ends pass before end_expired_grants() runs.
PolicySchedule::Terms Leases::schedule(PolicySource source, bool must_load) const {
  PolicySchedule::Terms terms = {term_of(source, must_load)};
  while (terms.back().ends_at != 0) {
    const int64_t until = terms.size() == 1 ? terms.back().ends_at : INT64_MAX;
    std::erase_if(source.grants,
                  [&](const Grant& grant) { return grant.ends_at != 0 && grant.ends_at <= until; });
    terms.push_back(term_of(source, false));
  }
  return terms;
}

Leases::Held Leases::resume(const Lease& lease) const {
  const SavedSandbox saved(folder_, lease.id);
  // After a restart, the holder still has the rules that the sandbox began with.
  PolicySource source = saved.changed_rules().value_or(lease.policy);
  std::erase_if(source.grants, has_ended);
  auto sandbox = std::make_shared<Sandbox>();
  sandbox->name = lease.name;
  sandbox->id = lease.id;
  sandbox->policy.replace(schedule(source));
  sandbox->stand_ins = lease.stand_ins;
  sandbox->trusts_gateway = true;
  sandbox->relay_folder = folder_;
  sandbox->fingerprint_key = gateway_.fingerprint_key();
  if (options_.is_restarted) {
    saved.resume_accounts(*sandbox->accounts, lease.address);
    sandbox->synthetic = saved.resume_addresses(options_.synthetic_range);
  } else {
    sandbox->synthetic = std::make_unique<SyntheticAddresses>(
        options_.synthetic_range, std::vector<Host>(), [](const Host&) { return true; });
  }
  if (source.stores_login) {
    sandbox->keep_login = [source, ceiling = gateway_.options().ceiling](
                              Sandbox& own, const LoginTokens& tokens) {
      PolicySource logged_in = source;
      logged_in.secret_values[std::string(kFromLogin) + source.agent] = tokens.access_token;
      own.policy.store(load_policy(std::move(logged_in), ceiling));
      own.login = std::make_shared<const LoginTokens>(tokens);
    };
  }
  if (saved.is_quarantined())
    sandbox->quarantine.impose(lease.address, "as before the gateway's restart");
  return {sandbox,      lease.address,
          lease.image,  lease.provenance.user,
          Clock::now(), pool_.share(std::move(source))};
}

IpAddress Leases::free_address() {
  for (uint64_t left = options_.sandbox_range.v4_size(); left > 0; --left) {
    const IpAddress address =
        options_.sandbox_range.v4_at(addresses_tried_++ % options_.sandbox_range.v4_size());
    if (!held_.contains(address) && !refused_.contains(address)) return address;
  }
  throw std::runtime_error("the gateway has as many sandboxes as it can take");
}

std::shared_ptr<Sandbox> Leases::grant(const Lease& lease, std::vector<Listening>& listeners,
                                       Notify notify, const Completion& completion) {
  if (lease.id.empty() ||
      !std::ranges::all_of(lease.id, [](char c) { return hex_value(c) >= 0; })) {
    throw std::runtime_error(quote(lease.id) + " is not a container ID");
  }
  if (const auto earlier = held_.find(lease.address); earlier != held_.end())
    end(*earlier->second.sandbox, {"its address has passed to a new lease"}, completion);
  try {
    held_.emplace(lease.address, resume(lease));
  } catch (const std::runtime_error& error) {
    if (!is_refused(lease) || refused_[lease.address].complaint != error.what()) {
      Record event = life_cycle_event("lease-refused",
                                      std::string(error.what()) + "; the sandbox has no network");
      event.sender.container_name = lease.name;
      event.sender.container_id = lease.id;
      gateway_.note(event, nullptr, Endpoint{lease.address});
    }
    refused_[lease.address] = {.name = lease.name,
                               .id = lease.id,
                               .image = lease.image,
                               .address = lease.address.text(),
                               .complaint = error.what()};
    throw;
  }
  refused_.erase(lease.address);
  Held& held = held_.at(lease.address);
  if (lease.takes_notices) held.notify = std::move(notify);
  gateway_.add_sandbox(lease, held.sandbox, std::exchange(listeners, {}), completion);
  if (held.sandbox->quarantine.holds(lease.address)) gateway_.options().on_news(held.sandbox);
  return held.sandbox;
}

bool Leases::is_refused(const Lease& lease) const {
  const auto found = refused_.find(lease.address);
  return found != refused_.end() && found->second.id == lease.id;
}

RefusalSummary Leases::summary_without_lease(const Lease& lease) const {
  if (!is_refused(lease)) return {};
  return {{{"everything, since the gateway restarted", "lease-refused",
            refused_.at(lease.address).complaint, 1}},
          1};
}

void Leases::forget_refusal(const Lease& lease) {
  if (!is_refused(lease)) return;
  refused_.erase(lease.address);
  SavedSandbox(folder_, lease.id).remove();
}

void Leases::save_quarantine(const Sandbox& sandbox, bool holds) const {
  if (options_.is_restarted) SavedSandbox(folder_, sandbox.id).save_quarantine(holds);
}

void Leases::end(const Sandbox& sandbox, SandboxEnd how, const Completion& completion) {
  const auto found = std::ranges::find_if(
      held_, [&](const auto& entry) { return entry.second.sandbox.get() == &sandbox; });
  if (found == held_.end()) return;
  gateway_.remove_sandbox(found->first, found->second.sandbox, std::move(how), completion);
  SavedSandbox(folder_, sandbox.id).remove();
  held_.erase(found);
}

ControlReply Leases::list() const {
  ControlReply reply;
  for (const auto& [address, held] : held_) {
    constexpr size_t kMaxBudgetsListed = 100;
    reply.sandboxes.push_back(status_of(held, kMaxBudgetsListed));
  }
  for (const auto& [address, status] : refused_) reply.without_lease.push_back(status);
  return reply;
}

Leases::Held& Leases::find(const std::string& name) {
  std::vector<std::string> names;
  std::vector<Held*> meant;
  for (auto& [address, held] : held_) {
    if (means_sandbox(name, held.sandbox->name, held.sandbox->id)) meant.push_back(&held);
    names.push_back(held.sandbox->name);
  }
  if (meant.size() == 1) return *meant.front();
  if (meant.size() > 1 && !name.empty())
    throw InputError("several sandboxes are named " + quote(name) +
                     "; give its ID, which weir ps shows");
  for (const auto& [address, status] : refused_) {
    if (status.name == name) throw InputError(name + " has no network: " + status.complaint);
  }
  const std::string running =
      names.empty() ? "none is running" : "these are running: " + join(names, ", ");
  throw InputError((name.empty() ? "name a sandbox with --sandbox; "
                                 : "there is no sandbox " + quote(name) + "; ") +
                   running);
}

void Leases::enforce(Held& held, PolicySource source, Record event, const Completion& completion) {
  PolicySchedule::Terms terms = schedule(source);
  if (options_.is_restarted) SavedSandbox(folder_, held.sandbox->id).save_rules(source);
  held.source = pool_.share(std::move(source));
  gateway_.replace_policy(held.sandbox, std::move(terms), std::move(event), completion);
}

ControlReply Leases::reload(const ControlRequest& request, const Completion& completion) {
  Held& held = find(request.sandbox);
  try {
    if (!request.complaint.empty()) throw InputError(request.complaint);
    PolicySource source = request.lease.policy;
    source.grants = held.source->grants;
    source.revoked = held.source->revoked;
    source.ask_seconds = held.source->ask_seconds;
    source.secret_values.insert(held.source->secret_values.begin(),
                                held.source->secret_values.end());
    const std::string file = source.file_name;
    enforce(held, std::move(source), event_of("policy-loaded", request.user, {}, file), completion);
  } catch (const InputError& error) {
    gateway_.note(event_of("policy-rejected", request.user, {}, error.what()), held.sandbox.get());
    throw InputError(std::string(error.what()) + "; the sandbox keeps its last good policy");
  }
  return {.outcome = held.sandbox->name + " now has " + count_rules(*held.sandbox->policy.load()),
          .caveat = caveat_on_relays(*held.sandbox)};
}

ControlReply Leases::describe(const ControlRequest& request) {
  PolicySource source = find(request.sandbox).source.copy();
  for (auto& [from, value] : source.secret_values) value.clear();
  return {.policy = std::move(source)};
}

ControlReply Leases::revoke(const ControlRequest& request, const Completion& completion) {
  Held& held = find(request.sandbox);
  PolicySource source = held.source.copy();
  const std::string& rule = request.rule;
  const std::string taken =
      join(revoke_rule(source, *held.sandbox->policy.load(), rule, request.by_host), ", ");
  enforce(held, std::move(source),
          event_of("rule-revoked", request.user, rule, taken + " by " + request.user), completion);
  return {.outcome = held.sandbox->name + " has lost " + taken,
          .caveat = caveat_after_revoke(*held.source.common, *held.sandbox->policy.load(), rule)};
}

ControlReply Leases::allow(const ControlRequest& request, const Completion& completion) {
  Held& held = find(request.sandbox);
  PolicySource source = held.source.copy();
  const std::string& rule = request.rule;
  const std::string length = request.seconds == 0
                                 ? " until the sandbox ends"
                                 : " for " + std::to_string(request.seconds) + " s";
  const auto milliseconds = static_cast<int64_t>(request.seconds) * 1000;
  add_grant(source,
            {rule, request.user, milliseconds == 0 ? 0 : unix_milliseconds() + milliseconds});
  enforce(held, std::move(source),
          event_of("rule-granted", request.user, rule, rule + " by " + request.user + length),
          completion);
  const std::string caveat =
      caveat_after_grant(*held.source.common, *held.sandbox->policy.load(), rule);
  return {.outcome = held.sandbox->name + " is granted " + rule + length,
          .caveat = caveat.empty() ? caveat_on_relays(*held.sandbox) : caveat};
}

ControlReply Leases::set_secret(const ControlRequest& request, const Completion& completion) {
  Held& asking = find(request.sandbox);
  if (!request.complaint.empty()) {
    gateway_.note(life_cycle_event("secret-refresh-failed", request.complaint),
                  asking.sandbox.get());
    return {};
  }
  // A log-in's refresh may end the token that the other sandboxes have.
  for (auto& [address, held] : held_) {
    const auto old = held.source->secret_values.find(request.source);
    const bool has_it = old != held.source->secret_values.end();
    const bool shares_it = has_it && request.source.starts_with(kFromLogin);
    if ((&held != &asking && !shares_it) || (has_it && old->second == request.value)) continue;
    PolicySource source = held.source.copy();
    replace_secret(source, request.source, request.value);
    enforce(held, std::move(source),
            life_cycle_event(request.value.empty() ? "secret-removed" : "secret-refreshed",
                             request.rule),
            completion);
  }
  return {};
}

void Leases::redeem(const ControlRequest& request, SideRequest::Done done) {
  const Held& held = find(request.sandbox);
  RequestHead head;
  head.method = "POST";
  head.target = load_profile(request.source).login_scheme().token_url;
  const Url url = Url::parse(head.target).value();
  head.fields.add("Host", url.authority.host.text());
  head.fields.add("User-Agent", "weir/" WEIR_VERSION);
  head.fields.add("Accept", "application/json");
  head.fields.add("Content-Type", request.value.starts_with('{')
                                      ? "application/json"
                                      : "application/x-www-form-urlencoded");

  // The endpoint as the sandbox's rules have it, with none of its secrets, and no scan.
  const auto own = held.sandbox->policy.load();
  const Request post{head.method, url.resource.path, {}};
  const Verdict verdict = decide(*own, Target::of({url.authority.host, url.port()}, post));
  PolicyDraft draft;
  for (const Rule* rule : verdict.matched) draft.rules.push_back(*rule);
  for (const Rule& rule : own->rules()) {
    if (rule.action == Action::deny) draft.rules.push_back(rule);
  }
  for (Rule& rule : draft.rules) rule.settings.scan.reset();
  draft.settings = {.inspect = true,
                    .private_networks = own->settings().private_networks,
                    .scan = ScanMode::off,
                    .upload_budget = {},
                    .name_budget = {}};
  draft.ceiling = gateway_.options().ceiling;
  std::shared_ptr<Sandbox>& redeemer = redeemers_[request.source];
  if (!redeemer) {
    redeemer = std::make_shared<Sandbox>();
    redeemer->name = "weir-login-" + request.source;
  }
  redeemer->policy.store(std::make_shared<const Policy>(std::move(draft)));
  // With an ID of its own, so that a sandbox at its limits cannot make a refresh fail half-way.
  const IpAddress& own_address = gateway_.options().proxy.address;
  gateway_.send({redeemer, Endpoint{own_address}, SandboxDirectory::id_of(own_address)},
                std::move(head), request.value, std::move(done));
}

void Leases::end_expired_grants() {
  for (auto& [address, held] : held_) {
    const auto ended = std::ranges::find_if(held.source->grants, has_ended);
    if (ended == held.source->grants.end()) continue;
    Record event = event_of("grant-expired", ended->user, ended->rule, ended->rule);
    PolicySource source = held.source.copy();
    source.grants.erase(source.grants.begin() + (ended - held.source->grants.begin()));
    held.source = pool_.share(source);
    // The saved rules may keep it, since they hold its time too.
    PolicySchedule::Terms terms;
    try {
      terms = schedule(source);
    } catch (const InputError& error) {
      event.message += ", and nothing is allowed until a reload: " + std::string(error.what());
      terms = schedule(source, false);
    }
    gateway_.replace_policy(held.sandbox, std::move(terms), std::move(event));
  }
}

}  // namespace weir
