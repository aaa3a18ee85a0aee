#include "scan/unescaping.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "scan/archives/unpacker.hpp"
#include "scan/lanes.hpp"
#include "scan/sieve.hpp"

namespace weir {
namespace {

// The fast way through plain bytes and two-byte escapes, which are nearly all of a JSON text. It
// stops before any other escape, and some way before `until` or the end of the text.
WEIR_VECTORISED void unescape_short_forms(const EscapeScheme& scheme, std::string_view text,
                                          size_t& place, size_t& limit, size_t reach, char*& out) {
  constexpr size_t kStep = 64;
  // In locals, since a write through `to` could otherwise be to any of them.
  size_t at = place;
  size_t until = limit;
  char* to = out;
  // A copy of a fixed size is the cheaper, and what it writes too much is overwritten.
  const auto copy_up_to = [&](size_t end) {
    std::memcpy(to, text.data() + at, kStep);
    to += end - at;
    at = end;
  };
  for (bool is_short = true; is_short && at + kStep <= until && at + (2 * kStep) <= text.size();) {
    const size_t start = at;
    uint64_t leads = 0;
    for (size_t shift = 0; shift < kStep; shift += kLanes)
      leads |= zeros_in(lanes_at(text.data() + start + shift) ^ static_cast<uint8_t>(scheme.lead))
               << shift;
    while (leads != 0) {
      const auto bit = static_cast<size_t>(std::countr_zero(leads));
      copy_up_to(start + bit);
      const uint8_t meaning = scheme.short_forms[static_cast<uint8_t>(text[at + 1])];
      is_short = meaning != 0;
      if (!is_short) break;
      *to++ = static_cast<char>(meaning);
      at += 2;
      until = at + reach;
      leads &= ~(uint64_t{3} << bit);
    }
    if (is_short && at < start + kStep) copy_up_to(start + kStep);
  }
  place = at;
  limit = std::max(limit, until);
  out = to;
}

// Magic numbers, and the escapes that can stand for a byte of one, or for a part of another escape.
const Sieve& signs_of_files() {
  static const Sieve kSieve = [] {
    constexpr std::string_view kHex = "0123456789ABCDEFabcdef";
    constexpr std::string_view kZero("\0", 1);
    const auto escapes = std::to_array<Sieve::Sequence>(
        {{"%", kHex, kHex}, {"\\", "ux", kHex}, {"\\", "b\\"}, {"\\", "/'"}, {kZero, {}, kZero}});
    Sieve sieve(3);
    unsigned group = 0;
    for (const Sieve::Sequence& escape : escapes) sieve.add(group++, escape);
    for (const ArchiveFormat& format : archive_formats()) {
      sieve.add(group, format.magic);
      if (++group == Sieve::kGroups) group = escapes.size();
    }
    return sieve;
  }();
  return kSieve;
}

// Far around such text, any lone zero is dropped, and those are no sign of their own.
bool starts_wide_text(const EscapeScheme& scheme, std::string_view text, size_t at) {
  for (const size_t end = std::min(at + kMaxEscapeLength, text.size()); at < end; ++at) {
    if (text[at] == scheme.lead && scheme.read(text, at).kind == Escape::Kind::certain) return true;
  }
  return false;
}

}  // namespace

std::string_view unescape(const EscapeScheme& scheme, const Window& window, size_t& place,
                          size_t& limit, size_t reach, Buffer& room) {
  size_t at = place;
  size_t until = limit;
  const std::string_view text = window.text;
  char* const start = room.prepare(text.size() - at).data();
  char* to = start;
  while (at < std::min(until, text.size())) {
    if (uses_vectors) unescape_short_forms(scheme, text, at, until, reach, to);
    const size_t end = std::min(until, text.size());
    while (at < end && text[at] != scheme.lead) *to++ = text[at++];
    if (at >= end) break;

    const Escape escape = scheme.read(text, at);
    if (escape.kind == Escape::Kind::cut_short && !window.last) break;
    if (escape.kind == Escape::Kind::none || escape.kind == Escape::Kind::cut_short) {
      to += text.copy(to, escape.length, at);
    } else if (escape.is_byte) {
      *to++ = static_cast<char>(escape.value);
    } else {
      std::string character;
      append_utf8(character, escape.value);
      to += character.copy(to, character.size());
    }
    at += escape.length;
    if (escape.kind == Escape::Kind::certain) until = std::max(until, at + reach);
  }
  place = at;
  limit = until;
  return {start, to};
}

bool may_hold_a_file(std::string_view text, unsigned decodings_left) {
  // A magic number, each byte of which is escaped twice.
  constexpr size_t kAround = kMaxMagicLength * kMaxEscapeLength;
  // With more signs than chance gives, a closer look would cost more than it saves.
  size_t looks_left = 4 + (text.size() / 2048);
  for (size_t at = 0; (at = signs_of_files().next(text, at, text.size())) < text.size(); ++at) {
    if (archive_at(text.substr(at)) != nullptr) return true;
    const auto* scheme = std::ranges::find(kEscapeSchemes, text[at], &EscapeScheme::lead);
    if (scheme == kEscapeSchemes.end() || decodings_left == 0) continue;
    if (looks_left-- == 0 || (text[at] == '\0' && starts_wide_text(*scheme, text, at))) return true;
    size_t from = at - std::min(at, kAround);
    size_t until = std::min(at + kAround, text.size());
    Buffer room;
    const Window around{.text = text.substr(0, until), .last = true};
    if (may_hold_a_file(unescape(*scheme, around, from, until, 0, room), decodings_left - 1))
      return true;
  }
  return false;
}

}  // namespace weir
