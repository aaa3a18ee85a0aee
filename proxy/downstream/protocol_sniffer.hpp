#pragma once

#include <memory>
#include <optional>

#include "clients/held_request.hpp"
#include "http/message.hpp"
#include "proxy/addressing.hpp"
#include "proxy/local_reply.hpp"
#include "proxy/upstream/dial.hpp"

namespace weir {

// A connection whose destination is known, from CONNECT or from capture, until it is clear what it
// carries. It then becomes a Tunnel, a TlsAcceptor or a session, or is turned away.
class ProtocolSniffer final : public Task {
 public:
  ProtocolSniffer(ProxyContext& proxy, const Client& client, Connection&& connection,
                  Destination destination, const RequestHead& connect);
  ProtocolSniffer(ProxyContext& proxy, const Client& client, Connection&& captured,
                  Destination destination);

 private:
  enum class Stage : uint8_t { new_arrival, dialling, listening, asking };

  void step() override;
  void on_deadline() override;
  void on_cancel() override;
  void on_out_of_memory() override;
  void on_policy_change() override;
  void admit();
  void dial(Dial::Goal goal);
  void await_upstream();
  void accept_connect();
  void listen();
  void read_first_bytes();
  void read_plain_text(std::string_view input);
  void take_hello(const std::optional<std::string>& server_name);
  std::optional<Refusal> judge_tunnel();
  void become_session(Route route);
  void become_tunnel();
  void refuse_other_protocol();
  void ask_a_person(const Refusal& refusal);
  void await_answer();
  void refuse(const Refusal& refusal);
  void refuse_outright(const Refusal& refusal);
  void turn_away(const LocalReply& reply);

  ProxyContext& proxy_;
  Destination destination_;
  std::unique_ptr<RequestContext> context_;
  Connection client_;
  Stage stage_ = Stage::new_arrival;
  bool owes_connect_reply_ = false;
  bool refuses_inside_tls_;  // where the client shows a body, which it does not for a CONNECT
  bool hello_agrees_ = false;
  bool cleared_for_tunnel_ = false;
  std::optional<Refusal> refusal_;  // decided, but not yet told
  bool is_undecided_ = false;       // a person may lift that refusal
  std::unique_ptr<HeldRequest> held_;
  std::optional<Dial> dial_;
  std::optional<Dial::Connected> upstream_;
};

}  // namespace weir
