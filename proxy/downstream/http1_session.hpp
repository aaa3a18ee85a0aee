#pragma once

#include <memory>

#include "http/http1_body.hpp"
#include "http/http1_writer.hpp"
#include "net/connection.hpp"
#include "net/lingering_close.hpp"
#include "proxy/downstream/connection_record.hpp"
#include "proxy/exchange.hpp"
#include "scan/clean_fields.hpp"

namespace weir {

// An HTTP/1 connection from a client. Its requests become exchanges, one after another.
class Http1Session final : public Task, public Downstream {
 public:
  // What a connection was identified by, and until when that holds.
  struct Login {
    std::string field;
    Clock::time_point until;
  };

  Http1Session(ProxyContext& proxy, Client client, Connection&& connection,
               std::optional<Login> login = std::nullopt);
  Http1Session(Connection&& connection, Route route,
               std::unique_ptr<ConnectionRecord> connection_record);

  void send_head(const ResponseHead& head) override;
  void send_body(std::string_view data) override;
  void send_end(const Fields& trailers) override;
  void cut() override;
  bool congested() const override { return connection_.congested(); }
  void resume() override { wake(); }

 private:
  CleanFields* clean_fields() override { return &clean_fields_; }
  void step() override;
  void on_deadline() override;
  void on_policy_change() override;
  void on_cancel() override { connection_.reset_on_close(); }
  void on_out_of_memory() override;

  void advance();
  // If it must, and then has its next step queued.
  bool yields();
  void watch_time(bool sent);
  bool begin_exchange();
  bool has_another_login() const;
  void begin_connect(size_t head_size);
  void relay_request_body();
  void new_exchange(size_t head_size);
  void reject(const Refusal& refusal);
  void close();
  void note_sent(size_t count);

  ProxyContext& proxy_;
  Client client_;
  std::optional<Login> login_;
  Route route_;
  std::unique_ptr<ConnectionRecord> connection_record_;
  Connection connection_;
  HeadReader reader_;
  RequestHead head_;
  BodyDecoder body_;
  Http1Writer writer_;
  CleanFields clean_fields_;
  std::unique_ptr<Exchange> exchange_;
  bool head_begun_ = false;
  bool stalled_ = false;  // a response waits for the client to read
  bool closes_after_response_ = false;
  bool ends_by_closing_ = false;  // the response has no framing of its own
  LingeringClose::Ending ending_ = LingeringClose::Ending::clean;
};

}  // namespace weir
