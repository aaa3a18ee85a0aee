#pragma once

#include <array>
#include <bitset>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "scan/pattern_set.hpp"
#include "scan/sieve.hpp"
#include "scan/spellings.hpp"
#include "scan/token_formats.hpp"
#include "scan/token_pattern.hpp"

namespace weir {

// Shorter values turn up by chance, and longer ones slow the scanner down.
inline constexpr size_t kMinSecretLength = 8;
inline constexpr size_t kMaxSecretLength = 8192;

// What the scanner needs to know of a secret.
struct KnownSecret {
  std::string name;
  std::string value;  // empty where it is not needed, as for `weir check`
  std::string placeholder;
};

// An admin's own format.
struct NamedPattern {
  std::string name;
  Pattern pattern;
};

// One thing to look for: a spelling of a secret, a well-known format, or an admin's pattern.
struct Detector {
  std::string name;
  std::string start;  // what every match starts with; empty for an admin's pattern
  std::optional<TokenPattern> rest{};
  const KnownSecret* secret = nullptr;
  const TokenFormat* format = nullptr;
  std::string_view encoding{};  // of a spelling that is not the plain one
};

// All of a policy's detectors, indexed so that the cost of a search hardly grows with their number.
class Detectors {
 public:
  struct Hit {
    const Detector* detector;
    size_t begin;
    size_t end;
  };

  // With Case::ignored, it is for text in lower case. The secrets must outlive it.
  Detectors(std::span<const KnownSecret* const> secrets, std::span<const NamedPattern> patterns,
            Pattern::Case letter_case);
  Detectors(const Detectors&) = delete;
  Detectors& operator=(const Detectors&) = delete;
  ~Detectors() = default;

  // From `from` on, the parts of the text that hold its long words: all tokens with a short prefix,
  // and all runs of digits that are worth decoding. Ordinary text has few.
  Stretches words_in(std::string_view text, size_t from) const;
  // Appends what has the right shape and starts at or after `from`. Checksums and neighbours are
  // left to the caller.
  void search(std::string_view text, size_t from, const Stretches& words,
              std::vector<Hit>& hits) const;

  // Whether a match in any encoding but a compressed one could lie in it. Binary data has none.
  bool may_be_in(std::string_view text) const;

  bool ignores_case() const { return ignores_case_; }
  size_t shortest() const { return shortest_; }
  size_t longest() const { return longest_; }
  // Whether only a secret can hold this byte, in any encoding but a compressed one.
  bool always_parts(char byte) const { return parting_[static_cast<uint8_t>(byte)]; }
  // False if an admin's pattern can go on over a line's end.
  bool line_ends_part() const { return line_ends_part_; }
  // The length of the longest end of the text with which a secret starts.
  size_t begun_secret(std::string_view text) const { return open_end(spellings_, text); }

 private:
  void add_secret(const KnownSecret& secret);
  void add(Detector detector);
  void take_in(const PatternShape& shape);
  void search_short_starts(std::string_view text, Stretch word, std::vector<Hit>& hits) const;

  // Secrets, and long prefixes.
  std::vector<Detector> long_starts_;
  LiteralIndex long_index_;
  // A shorter one is a token's prefix, and is looked for in every word that is long enough.
  std::vector<Detector> short_starts_;  // sorted by their keys
  std::vector<uint16_t> first_of_key_;  // where those of each key begin, and then where all end
  Sieve short_sieve_;
  std::vector<Detector> patterns_;
  PatternSet pattern_set_;

  // Every match is a run of so many of these, or more. Nothing if one may hold more than ASCII.
  std::optional<ByteSet> text_bytes_;
  size_t shortest_text_ = kMinTokenLength;

  std::vector<std::string_view> spellings_;  // of the secrets
  std::bitset<256> parting_;
  bool line_ends_part_ = true;
  bool ignores_case_;
  size_t shortest_ = kMinTokenLength;
  size_t longest_ = kMaxTokenLength;
};

}  // namespace weir
