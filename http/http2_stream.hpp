#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/buffer.hpp"
#include "http/message.hpp"

namespace weir {

// One HTTP/2 stream's queues, which an Http2Codec fills and empties.
struct Http2Stream {
  static constexpr uint32_t kInitialWindow = 65535;

  Http2Stream() = default;
  Http2Stream(const Http2Stream&) = delete;
  Http2Stream& operator=(const Http2Stream&) = delete;
  virtual ~Http2Stream() = default;

  // Asked before its window grows. What is granted is the stream's until it is destroyed.
  virtual bool may_widen(uint32_t /*bytes*/) { return true; }

  // Whether all that will ever follow the head has arrived, and is nothing.
  bool nothing_follows() const { return input_ended && in.empty() && trailers.size() == 0; }

  int32_t id = 0;

  std::vector<Fields> heads;  // with their pseudo-header fields
  Buffer in;
  Fields trailers;
  bool input_ended = false;
  Parsed defect;  // set where the peer broke the protocol or a limit

  Buffer out;
  std::optional<Fields> out_trailers;  // the trailers; set once `out` has the whole body
  bool is_cut = false;                 // reset the stream once `out` is sent

  bool closed = false;
  uint32_t error = 0;  // RFC 9113, section 7

  // The link's own.
  Fields arriving;
  size_t arriving_size = 0;
  uint64_t consumed = 0;
  uint32_t window = kInitialWindow;
  bool touched = false;
  bool has_head = false;
};

// Take the pseudo-header fields out of a head, and put it in the form that HTTP/1.1 gives.
Parsed read_http2_request(const Fields& block, bool bodiless, RequestHead& head);
void read_http2_response(Fields block, bool bodiless, ResponseHead& head);

Fields http2_request_block(const RequestHead& head, bool secure, std::string_view authority);
Fields http2_response_block(const ResponseHead& head);

}  // namespace weir
