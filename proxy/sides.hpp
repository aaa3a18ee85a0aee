#pragma once

#include <string_view>

#include "http/message.hpp"

namespace weir {

class CleanFields;

// The two ends of an Exchange, whatever protocol they speak. These calls only queue bytes and wake
// a task; none calls back into the exchange.
class Side {
 public:
  Side() = default;
  Side(const Side&) = delete;
  Side& operator=(const Side&) = delete;
  virtual ~Side() = default;

  virtual void send_body(std::string_view data) = 0;
  virtual void send_end(const Fields& trailers) = 0;
  // While true, the other side stops reading. This is what bounds memory.
  virtual bool congested() const = 0;
  // The other side has room again.
  virtual void resume() = 0;
};

class Downstream : public Side {
 public:
  // Any number of interim heads, then the final one.
  virtual void send_head(const ResponseHead& head) = 0;
  // Ends the response so that the client cannot take it for whole.
  virtual void cut() = 0;
  // Whether other requests may be arriving beside this one.
  virtual bool multiplexed() const { return false; }
  // Null where no other request will follow.
  virtual CleanFields* clean_fields() { return nullptr; }

  // NTLM and Negotiate log in a connection, so this one shares its upstream with no other.
  bool is_logged_in = false;
};

class Upstream : public Side {
 public:
  // The exchange is gone, and must not be called again.
  virtual void abandon() = 0;
};

}  // namespace weir
