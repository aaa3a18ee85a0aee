#include "scan/harmless.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "base/text.hpp"
#include "scan/sieve.hpp"

namespace weir {
namespace {

// The last is the published key of Azure's storage emulator. None lies within another.
constexpr auto kSignsOfExamples = std::to_array<std::string_view>(
    {"example", "xxxxxxxx", "abcdefghijkl", "redacted", "eby8vdm02xnocqfl"});

Sieve sieve_of_signs() {
  Sieve sieve;
  unsigned group = 0;
  for (const std::string_view sign : kSignsOfExamples) {
    sieve.add(group, sign);
    sieve.add(group++, to_upper(sign));
  }
  return sieve;
}

// As in a signed upload form, where the part's other headers may follow its name.
bool is_in_form_field(std::string_view before, std::string_view name) {
  constexpr size_t kMaxPartHead = 128;
  const std::string head =
      to_lower(before.substr(before.size() - std::min(before.size(), kMaxPartHead)));
  const size_t at = head.rfind(name);
  return at != std::string::npos && head.find("\r\n\r\n", at) == head.size() - 4;
}

// An ID is no secret where it says which key signed a request, and a row of A's is base64 for
// zeros.
bool is_harmless_key_id(std::string_view before, std::string_view id, std::string_view after) {
  const bool has_scope = after.starts_with("/20") || after.starts_with("\\/20") ||
                         equals_ignoring_case(after.substr(0, 5), "%2f20") ||
                         equals_ignoring_case(after.substr(0, 7), "%252f20");
  return has_scope || before.ends_with("AccessKeyId=") || before.ends_with("AccessKeyId%3D") ||
         is_in_form_field(before, "awsaccesskeyid") || std::ranges::count(id, 'A') >= 8 ||
         std::ranges::count(id, '0') >= 8;
}

}  // namespace

bool Harmless::is_example(Stretch token) {
  // A group takes each place by itself, so it lets any mix of the two cases through.
  static const Sieve kSieve = sieve_of_signs();
  if (token.begin < signless_.begin || token.begin > signless_.end)
    signless_ = {token.begin, token.begin};
  size_t& at = signless_.end;
  for (; at < token.end && (at = kSieve.next(text_, at, token.end)) < token.end; ++at) {
    for (const std::string_view sign : kSignsOfExamples) {
      if (equals_ignoring_case(text_.substr(at, sign.size()), sign))
        return at + sign.size() <= token.end;
    }
  }
  return false;
}

bool Harmless::includes(const TokenFormat& format, Stretch token) {
  if (format.checksum_holds != nullptr) return false;
  return is_example(token) ||
         (format.detector == kAwsKeyId &&
          is_harmless_key_id(text_.substr(0, token.begin),
                             text_.substr(token.begin, token.end - token.begin),
                             text_.substr(token.end)));
}

}  // namespace weir
