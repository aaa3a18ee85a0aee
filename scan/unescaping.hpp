#pragma once

#include "base/buffer.hpp"
#include "scan/escapes.hpp"
#include "scan/matcher.hpp"

namespace weir {

inline constexpr size_t kMaxEscapeLength = 12;

// Decodes from `place` up to `limit`, which each certain escape moves on. Stops early before an
// escape that the text cuts short, unless it is the last. The result lies in the unused part of
// `room`.
std::string_view unescape(const EscapeScheme& scheme, const Window& window, size_t& place,
                          size_t& limit, size_t reach, Buffer& room);

// Whether a compressed file may start in the text, as it stands or once escapes are decoded.
bool may_hold_a_file(std::string_view text, unsigned decodings_left);

}  // namespace weir
