#pragma once

#include <optional>
#include <string>

#include "http/message.hpp"
#include "policy/refusal.hpp"
#include "policy/url.hpp"

namespace weir {

// What a connection already says about where its requests go.
struct Route {
  // Set inside a CONNECT and on a captured connection. Otherwise each request names its own.
  std::optional<Destination> destination{};
  bool secure = false;
  bool clear_http2 = false;
  // Set where the connection was accepted only so that each request can be told this.
  std::optional<Refusal> refusal{};
  bool is_undecided = false;  // under --ask, each request may yet be approved
};

// Where one request is going.
struct Addressing {
  Destination destination;
  bool secure = false;
  std::string host_field;  // for the origin, made from what was judged
  std::string target;      // in origin form
  // Set if the request names two different places; it must then be refused.
  std::optional<Refusal> mismatch{};
};

// Nothing if the request does not say clearly where it goes.
std::optional<Addressing> address_request(const RequestHead& head, const Route& route);

// The refusal for a server name or Host field that does not name the destination.
std::optional<Refusal> check_agreement(const Destination& destination, const Authority& claimed,
                                       std::string_view claimed_in);

std::optional<Refusal> check_sni(const Destination& destination,
                                 const std::optional<std::string>& server_name);

// Whether the rules now treat the connection otherwise than when it was accepted.
bool is_outdated(const Route& route, const Policy& policy);

}  // namespace weir
