#pragma once

#include <string>
#include <variant>

#include "base/address.hpp"
#include "http/message.hpp"

namespace weir {

// Who may use the console. Its token is the first segment of every path: a cookie would also go to
// every other port of the machine, such as one that a sandbox publishes.
class ConsoleAccess {
 public:
  struct Denial {
    unsigned status;
    std::string_view cause;
  };

  explicit ConsoleAccess(const Endpoint& listener);

  std::string address() const { return "http://" + listener_.text() + "/" + token_ + "/"; }
  // What follows the token in the request's target.
  std::variant<std::string, Denial> admit(const RequestHead& request) const;
  // Those that every response has.
  static void add_fields(Fields& fields);

 private:
  Endpoint listener_;
  std::string token_;
};

}  // namespace weir
