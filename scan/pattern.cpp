#include "scan/pattern.hpp"

#include <algorithm>

#include <re2/re2.h>

#include "base/text.hpp"

namespace weir {
namespace {

std::optional<std::string_view> match(const RE2& pattern, std::string_view text, size_t from,
                                      size_t until, RE2::Anchor anchor) {
  re2::StringPiece found;
  if (!pattern.Match({text.data(), text.size()}, from, until, anchor, &found, 1)) {
    return std::nullopt;
  }
  return std::string_view(found.data(), found.size());
}

}  // namespace

Pattern::Pattern(std::string_view expression, Case letter_case) {
  RE2::Options options(RE2::Latin1);
  options.set_log_errors(false);
  options.set_never_capture(true);
  options.set_case_sensitive(letter_case == Case::matters);
  compiled_ = std::make_shared<const RE2>(std::string(expression), options);
  if (!compiled_->ok()) {
    throw InputError("this is not a regular expression of RE2: " + printable(compiled_->error()));
  }
}

const std::string& Pattern::expression() const { return compiled_->pattern(); }

Pattern::Case Pattern::letter_case() const {
  return compiled_->options().case_sensitive() ? Case::matters : Case::ignored;
}

bool Pattern::matches_whole(std::string_view text) const {
  return match(*compiled_, text, 0, text.size(), RE2::ANCHOR_BOTH).has_value();
}

std::optional<std::string_view> Pattern::match_at(std::string_view text, size_t at) const {
  return match(*compiled_, text, at, text.size(), RE2::ANCHOR_START);
}

std::optional<std::string_view> Pattern::search(std::string_view text, size_t from,
                                                size_t until) const {
  return match(*compiled_, text, from, std::min(until, text.size()), RE2::UNANCHORED);
}

}  // namespace weir
