#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace re2 {
class RE2;
}

namespace weir {

// A regular expression over bytes, matched in linear time by RE2. Safe on any thread.
class Pattern {
 public:
  enum class Case : uint8_t { matters, ignored };

  // Throws InputError.
  explicit Pattern(std::string_view expression, Case letter_case = Case::matters);

  const std::string& expression() const;
  Case letter_case() const;
  const re2::RE2& compiled() const { return *compiled_; }
  bool matches_whole(std::string_view text) const;
  // Both give the part of the text that matched.
  std::optional<std::string_view> match_at(std::string_view text, size_t at) const;
  std::optional<std::string_view> search(std::string_view text, size_t from,
                                         size_t until = SIZE_MAX) const;

 private:
  std::shared_ptr<const re2::RE2> compiled_;
};

}  // namespace weir
