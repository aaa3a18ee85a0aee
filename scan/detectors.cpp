#include "scan/detectors.hpp"

#include <algorithm>
#include <cstring>

#include "base/text.hpp"

namespace weir {
namespace {

// A shorter prefix lies in a word of kMinTokenLength bytes.
constexpr size_t kLongPrefix = 10;
// With line ends, over which digits go on.
constexpr ByteSet kWordBytes{kUpperLetters, kLowerLetters, kDecimalDigits, "_-.~+/\r\n"};
// What tokens, their labels and the encodings of either are written with.
constexpr ByteSet kTokenBytes{kUpperLetters, kLowerLetters, kDecimalDigits,
                              std::string_view("_-.~+/=%\\:,#* \t\r\n\0", 18)};
constexpr ByteSet kLeadBytes{kUpperLetters, kLowerLetters, kDecimalDigits, "_-.~+/"};

// No prefix is shorter than three bytes.
constexpr size_t kKeyLength = 3;
constexpr size_t kKeyBits = 9;

size_t prefix_key_at(const char* text) {
  uint32_t bytes = 0;
  std::memcpy(&bytes, text, kKeyLength);
  return (bytes * 0x9e3779b1U) >> (32 - kKeyBits);
}

// With the zero of UTF-16, and the blanks that RE2 knows.
ByteSet printable_bytes() {
  ByteSet set{std::string_view("\t\n\f\r\0", 5)};
  for (char c = ' '; c <= '~'; ++c) set.add(c);
  return set;
}

std::vector<Pattern> compile_patterns(std::span<const NamedPattern> patterns,
                                      Pattern::Case letter_case) {
  std::vector<Pattern> compiled;
  for (const NamedPattern& named : patterns)
    compiled.emplace_back(named.pattern.expression(), letter_case);
  return compiled;
}

std::vector<Detector> compile_formats(Pattern::Case letter_case) {
  const bool folded = letter_case == Pattern::Case::ignored;
  std::vector<Detector> detectors;
  for (const TokenFormat& format : token_formats()) {
    if (folded && !format.in_names) continue;
    detectors.push_back({std::string(format.detector),
                         folded ? to_lower(format.prefix) : std::string(format.prefix),
                         TokenPattern(format.rest, letter_case), nullptr, &format});
  }
  return detectors;
}

const std::vector<Detector>& built_in(Pattern::Case letter_case) {
  static const auto kExact = compile_formats(Pattern::Case::matters);
  static const auto kFolded = compile_formats(Pattern::Case::ignored);
  return letter_case == Pattern::Case::matters ? kExact : kFolded;
}

std::string to_utf16(std::string_view text, bool big_endian) {
  std::string out;
  const auto add = [&](char32_t unit) {
    out += static_cast<char>(big_endian ? unit >> 8 : unit);
    out += static_cast<char>(big_endian ? unit : unit >> 8);
  };
  while (const auto character = text.empty() ? std::nullopt : decode_utf8(text)) {
    if (character->value > 0xffff) add(0xd800 + ((character->value - 0x10000) >> 10));
    add(character->value > 0xffff ? 0xdc00 + (character->value & 0x3ff) : character->value);
    text.remove_prefix(character->length);
  }
  return out;
}

void try_at(const Detector& detector, std::string_view text, size_t at,
            std::vector<Detectors::Hit>& hits) {
  if (!text.substr(at).starts_with(detector.start)) return;
  const size_t lead = detector.format != nullptr ? detector.format->lead : 0;
  if (at < lead || (lead > 0 && kLeadBytes.span(text.substr(at - lead), lead) < lead)) return;
  size_t end = at + detector.start.size();
  if (detector.rest) {
    const auto rest = detector.rest->match(text.substr(end), kMaxTokenLength - (end - at));
    if (!rest) return;
    end += *rest;
  }
  // Of two formats of one kind, the first that fits is the narrower.
  if (!hits.empty() && hits.back().begin == at && detector.format != nullptr &&
      hits.back().detector->name == detector.name &&
      hits.back().detector->format->checksum_holds == nullptr) {
    return;
  }
  hits.push_back({&detector, at - lead, end});
}

}  // namespace

Detectors::Detectors(std::span<const KnownSecret* const> secrets,
                     std::span<const NamedPattern> patterns, Pattern::Case letter_case)
    : pattern_set_(compile_patterns(patterns, letter_case)),
      text_bytes_(printable_bytes()),
      ignores_case_(letter_case == Pattern::Case::ignored) {
  for (size_t byte = 0; byte < parting_.size(); ++byte)
    parting_[byte] = !kTokenBytes.contains(static_cast<char>(byte));
  for (const KnownSecret* secret : secrets) {
    if (!secret->value.empty()) add_secret(*secret);
  }
  for (const Detector& detector : built_in(letter_case)) add(detector);
  for (const NamedPattern& named : patterns) patterns_.push_back({named.name, {}});
  for (const PatternShape& shape : pattern_set_.shapes()) {
    take_in(shape);
    parting_ &= ~shape.bytes;
    line_ends_part_ = line_ends_part_ && !shape.bytes['\n'];
  }
  std::vector<std::string_view> starts;
  for (const Detector& detector : long_starts_) {
    starts.emplace_back(detector.start);
    if (detector.secret != nullptr) spellings_.push_back(detector.start);
  }
  long_index_ = LiteralIndex(starts, false);
  const auto key_of = [](const Detector& detector) { return prefix_key_at(detector.start.data()); };
  std::ranges::stable_sort(short_starts_, {}, key_of);
  for (size_t key = 0; key <= size_t{1} << kKeyBits; ++key) {
    const auto first = std::ranges::lower_bound(short_starts_, key, {}, key_of);
    first_of_key_.push_back(static_cast<uint16_t>(first - short_starts_.begin()));
  }
}

void Detectors::take_in(const PatternShape& shape) {
  shortest_ = std::clamp(shape.shortest, kMinSecretLength, shortest_);
  shortest_text_ = std::clamp<size_t>(shape.shortest, 1, shortest_text_);
  if (!shape.ascii()) text_bytes_.reset();
  for (size_t byte = 0; text_bytes_ && byte < shape.bytes.size(); ++byte) {
    if (shape.bytes[byte]) text_bytes_->add(static_cast<char>(byte));
  }
}

void Detectors::add_secret(const KnownSecret& secret) {
  const auto add_spelling = [&](std::string spelling, std::string_view encoding) {
    if (spelling.size() < kMinSecretLength || (!encoding.empty() && spelling == secret.value))
      return;
    PatternShape shape{{}, spelling.size()};
    for (const char c : spelling) shape.bytes.set(static_cast<uint8_t>(c));
    take_in(shape);
    longest_ = std::max(longest_, spelling.size());
    add({"secret:" + secret.name, ignores_case_ ? to_lower(spelling) : std::move(spelling),
         std::nullopt, &secret, nullptr, encoding});
  };
  add_spelling(secret.value, {});

  // The spellings that no decoder would undo.
  std::string changed = secret.value;
  if (ignores_case_) {
    if (std::erase(changed, '.') > 0) add_spelling(changed, {});
    for (std::string& form : base64_forms(secret.value)) add_spelling(std::move(form), "base64");
    return;
  }
  std::ranges::replace(changed, ' ', '+');
  add_spelling(changed, "percent");
  if (std::ranges::all_of(secret.value, is_ascii)) return;
  add_spelling(to_utf16(secret.value, false), "utf-16");
  add_spelling(to_utf16(secret.value, true), "utf-16");
}

void Detectors::add(Detector detector) {
  const std::string& start = detector.start;
  if (detector.secret != nullptr || start.size() >= kLongPrefix) {
    long_starts_.push_back(std::move(detector));
  } else {
    short_sieve_.add(start);
    short_starts_.push_back(std::move(detector));
  }
}

bool Detectors::may_be_in(std::string_view text) const {
  return !text_bytes_ || RunFinder(*text_bytes_, text, shortest_text_).next(0) < text.size();
}

Stretches Detectors::words_in(std::string_view text, size_t from) const {
  // Base64 is the shortest way to write a secret in digits.
  const size_t length = std::min(kMinTokenLength, shortest_ * 4 / 3);
  return stretches_of(kWordBytes, length, text, from - std::min(from, length));
}

void Detectors::search_short_starts(std::string_view text, Stretch word,
                                    std::vector<Hit>& hits) const {
  const size_t end = word.end - kKeyLength + 1;
  for (size_t at = word.begin; (at = short_sieve_.next(text, at, end)) < end; ++at) {
    const size_t key = prefix_key_at(text.data() + at);
    for (size_t each = first_of_key_[key]; each < first_of_key_[key + 1]; ++each)
      try_at(short_starts_[each], text, at, hits);
  }
}

void Detectors::search(std::string_view text, size_t from, const Stretches& words,
                       std::vector<Hit>& hits) const {
  long_index_.search(
      text, from, [&](size_t number, size_t at) { try_at(long_starts_[number], text, at, hits); });
  for (const auto [begin, end] : words)
    search_short_starts(text, {std::max(begin, from), end}, hits);
  pattern_set_.search(text, from, [&](size_t number, size_t begin, size_t end) {
    hits.push_back({&patterns_[number], begin, end});
  });
}

}  // namespace weir
