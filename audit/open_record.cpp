#include "audit/open_record.hpp"

#include <atomic>
#include <utility>

namespace weir {
namespace {

// Unique across restarts, since the count starts from the time.
std::string next_id() {
  static std::atomic<int64_t> count = std::chrono::system_clock::now().time_since_epoch().count();
  return std::to_string(++count);
}

}  // namespace

OpenRecord::OpenRecord(Recorder& recorder, ClientId client, std::string_view event_action,
                       const DetectorSet& detector_set)
    : detector_set_(&detector_set), client_(client), recorder_(&recorder) {
  time = std::chrono::system_clock::now();
  action = event_action;
  reason = Reason::allowed;
  recorder.unannounced_.push_back(*this);
}

void OpenRecord::redact() {
  if (!is_suspect && !name_holds_secret && reason == Reason::allowed) return;
  if (name_holds_secret && !domain.empty() && message.find(domain) != std::string::npos)
    message = kRedacted;
  for (std::string* name : {&domain, &server_name, &question_name}) {
    if (name_holds_secret && !name->empty()) *name = redacted_name(*name);
    const bool is_judged_name = name != &server_name || server_name == domain;
    if (name_holds_secret || !name_is_searched || !is_judged_name)
      detector_set_->redact_name(*name);
  }
  detector_set_->redact(message);
  if (head_is_searched) return;
  for (std::string* text : {&method, &path, &query, &user_agent}) detector_set_->redact(*text);
}

void OpenRecord::add_finding(Finding found) {
  const bool blocks = found.blocks;
  // This record's end may be hours away, unless the finding ends it.
  if (!finding && (phase == Phase::whole || blocks)) {
    finding = std::move(found);
    return;
  }
  further_findings_.push_back(std::move(found));
  if (blocks && !finding->blocks) std::swap(*finding, further_findings_.back());
  if (phase == Phase::start && !blocks) write_further_findings();
}

void OpenRecord::write_further_findings() {
  if (further_findings_.empty()) return;
  redact();
  Record alert = static_cast<const Record&>(*this);
  alert.action = "finding";
  alert.phase = Phase::whole;
  alert.source_bytes = alert.destination_bytes = 0;
  for (Finding& found : std::exchange(further_findings_, {})) {
    alert.finding = std::move(found);
    recorder_->add(alert, client_, std::chrono::steady_clock::now());
  }
}

void OpenRecord::allow_start() {
  if (!is_linked() && phase == Phase::whole) recorder_->unannounced_.push_back(*this);
}

void OpenRecord::add_event(Record event) {
  redact();
  if (event.id.empty()) event.id = id;
  event.sender = sender;
  event.source = source;
  event.domain = domain;
  event.destination_port = destination_port;
  recorder_->add(event, client_, std::chrono::steady_clock::now());
}

void OpenRecord::write() {
  duration = std::chrono::steady_clock::now() - started_;
  redact();
  recorder_->add(*this, client_, started_ + duration);
  finding.reset();
  write_further_findings();
}

void OpenRecord::announce() {
  phase = Phase::start;
  id = next_id();
  if (head_is_searched) {
    write();
    return;
  }
  // This runs in no sandbox's time, so text that would need a search waits for the end record.
  std::string its_method = std::exchange(method, {});
  std::string its_user_agent = std::exchange(user_agent, {});
  write();
  method = std::move(its_method);
  user_agent = std::move(its_user_agent);
}

void OpenRecord::close() {
  if (recorder_ == nullptr) return;
  if (phase == Phase::start) phase = Phase::end;
  write();
  unlink();
  recorder_ = nullptr;
}

void OpenRecord::withdraw() {
  if (phase == Phase::start) close();
  unlink();
  recorder_ = nullptr;
}

void Recorder::add(const Record& record, ClientId client,
                   std::chrono::steady_clock::time_point now) {
  const size_t size = lane_.add(record);
  const bool is_refusal =
      record.reason != Reason::allowed && record.reason != Reason::log_unavailable;
  if (!record.source ||
      !quota_.charge(client, size * (is_refusal ? LogQuota::kRefusalWeight : 1), now))
    return;
  Record notice =
      life_cycle_event("sandbox-throttled", "it fills the log too fast, so its requests wait");
  if (const uint64_t unanswered = quota_.take_unanswered(client)) {
    notice.message += "; " + std::to_string(unanswered) +
                      " of its UDP queries and excess connections went unread";
  }
  notice.sender = record.sender;
  notice.source = Endpoint{record.source->address};
  lane_.add(notice);
}

void Recorder::announce_long_lived(std::chrono::steady_clock::time_point now) {
  while (!unannounced_.empty() &&
         now - unannounced_.front().started_ >= std::chrono::milliseconds(900)) {
    OpenRecord& record = unannounced_.front();
    unannounced_.pop_front();
    record.announce();
  }
}

}  // namespace weir
