#include "scan/harmless.hpp"

#include <algorithm>
#include <string>

#include "base/text.hpp"
#include "scan/literal_index.hpp"

namespace weir {
namespace {

Stretches signs_of_examples(std::string_view text) {
  // The last is the published key of Azure's storage emulator.
  static const std::vector<std::string_view> kSigns = {"example", "xxxxxxxx", "abcdefghijkl",
                                                       "redacted", "eby8vdm02xnocqfl"};
  static const LiteralIndex kIndex(kSigns, true);
  Stretches found;
  kIndex.search(text, 0, [&](size_t number, size_t at) {
    const std::string_view sign = kSigns[number];
    if (equals_ignoring_case(text.substr(at, sign.size()), sign))
      found.push_back({at, at + sign.size()});
  });
  std::ranges::sort(found, {}, &Stretch::begin);
  return found;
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
  if (!signs_) signs_ = signs_of_examples(text_);
  for (auto sign = std::ranges::lower_bound(*signs_, token.begin, {}, &Stretch::begin);
       sign != signs_->end() && sign->begin < token.end; ++sign) {
    if (sign->end <= token.end) return true;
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
