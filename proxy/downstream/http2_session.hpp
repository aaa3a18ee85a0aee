#pragma once

#include "proxy/downstream/connection_record.hpp"
#include "proxy/http2_task.hpp"
#include "scan/clean_fields.hpp"

namespace weir {

// An HTTP/2 connection from a client. Each stream becomes an exchange.
class Http2Session final : public Http2Task {
 public:
  Http2Session(Connection&& connection, Route route,
               std::unique_ptr<ConnectionRecord> connection_record);

 private:
  class Stream;

  void serve(Http2Stream& stream) override;
  void after_step() override;
  bool must_wait() const override { return proxy_.recorder.slows(client_.id, loop().now()); }
  void on_policy_change() override;
  void look_for_stalls();

  ProxyContext& proxy_;
  Client client_;
  Route route_;
  std::unique_ptr<ConnectionRecord> connection_record_;
  CleanFields clean_fields_;
  Clock::time_point next_look_;
  bool has_unread_ = false;
  bool said_last_call_ = false;
  bool defect_recorded_ = false;
  bool outdated_ = false;
};

}  // namespace weir
