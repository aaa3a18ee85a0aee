#pragma once

#include <chrono>
#include <vector>

#include <boost/intrusive/list.hpp>

#include "audit/log_writer.hpp"
#include "audit/record.hpp"
#include "scan/detector_set.hpp"

namespace weir {

class Recorder;

// The record of something in progress. It is written when this is closed or destroyed, so there is
// no way for an exchange to end without one.
class OpenRecord : public Record,
                   public boost::intrusive::list_base_hook<
                       boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
 public:
  // The detectors must outlive it. Whatever they find in the record is never written.
  OpenRecord(Recorder& recorder, ClientId client, std::string_view event_action,
             const DetectorSet& detector_set);
  OpenRecord(const OpenRecord&) = delete;
  OpenRecord& operator=(const OpenRecord&) = delete;
  ~OpenRecord() { close(); }

  void close();
  // Writes nothing, where the traffic goes on under records of its own. A start record that was
  // already written still gets its end.
  void withdraw();
  // The first makes this record an alert. Each further one gets a record of its own.
  void add_finding(Finding found);
  // Writes a record of something that has happened to this attempt, which goes on.
  void add_event(Record event);
  // While the verdict is open, no start record is written.
  void defer_start() { unlink(); }
  void allow_start();

  // For a policy that has come before anything was judged.
  void use(const DetectorSet& detector_set) { detector_set_ = &detector_set; }

  // A refusal is searched for secrets before it is written. Anything else only if one of these is
  // set.
  bool is_suspect = false;
  bool name_holds_secret = false;
  // What has been searched already, and is not again.
  bool name_is_searched = false;
  bool head_is_searched = false;

 private:
  friend class Recorder;
  void redact();
  void announce();
  void write();
  void write_further_findings();

  const DetectorSet* detector_set_;
  ClientId client_;
  std::vector<Finding> further_findings_;

  Recorder* recorder_;  // null once closed
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
};

// One thread's way to the log.
class Recorder {
 public:
  explicit Recorder(LogWriter& writer) : lane_(writer.add_lane()), quota_(writer.quota()) {}

  bool available() const { return lane_.available(); }
  // While true, the client has filled the log too fast, and its next attempt must wait.
  bool slows(ClientId client, std::chrono::steady_clock::time_point now) const {
    return quota_.is_over(client, now);
  }
  void count_unanswered(ClientId client) { quota_.count_unanswered(client); }
  // Writes a start record for whatever will have been open for a second by the next tick.
  void announce_long_lived(std::chrono::steady_clock::time_point now);

 private:
  friend class OpenRecord;
  void add(const Record& record, ClientId client, std::chrono::steady_clock::time_point now);

  LogWriter::Lane& lane_;
  LogQuota& quota_;
  boost::intrusive::list<OpenRecord, boost::intrusive::constant_time_size<false>> unannounced_;
};

}  // namespace weir
