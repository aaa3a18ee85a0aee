#pragma once

#include <string_view>

#include "base/buffer.hpp"
#include "http/message.hpp"

namespace weir {

// Writes one HTTP/1.1 message at a time. The framing is its own: heads come without hop-by-hop
// fields, and nothing of the way in which a message arrived is copied.
class Http1Writer {
 public:
  void request_head(Buffer& out, const RequestHead& head, std::string_view host);
  // `connection` is that field's value, or empty. An HTTP/1.0 peer gets no chunks.
  void response_head(Buffer& out, const ResponseHead& head, std::string_view connection,
                     bool http10_peer);
  void body(Buffer& out, std::string_view data) const;
  void end(Buffer& out, const Fields& trailers) const;
  bool makes_chunks() const { return chunked_; }

 private:
  void finish_head(Buffer& out, const MessageHead& head, bool may_chunk);

  bool chunked_ = false;
};

inline bool length_is_unknown(const MessageHead& head) {
  return head.framing == Framing::chunked || head.framing == Framing::until_close;
}

}  // namespace weir
