#include "audit/json_line.hpp"

#include <array>
#include <charconv>

#include "base/text.hpp"

namespace weir {
namespace {

constexpr auto kPlain = [] {
  std::array<bool, 256> plain{};
  for (size_t c = ' '; c <= '~'; ++c) plain[c] = c != '"' && c != '\\';
  return plain;
}();

bool is_plain(char c) { return kPlain[static_cast<uint8_t>(c)]; }

}  // namespace

void JsonLine::grow(size_t size) {
  constexpr size_t kUsualLine = 768;
  const auto used = static_cast<size_t>(at_ - out_.data());
  out_.resize(used + size + kUsualLine);
  at_ = out_.data() + used;
  end_ = out_.data() + out_.size();
}

void JsonLine::end(std::string_view ending) {
  put(ending);
  out_.resize(static_cast<size_t>(at_ - out_.data()));
}

// Writes the first character of the value, which is not plain, and returns its length.
size_t JsonLine::put_special(std::string_view value) {
  const auto character = decode_utf8(value);
  if (!character) {
    put("\\ufffd");
    return 1;
  }
  if (is_control(character->value)) {
    const std::array<char, 2> unit = {static_cast<char>(character->value >> 8),
                                      static_cast<char>(character->value)};
    put("\\u" + to_hex({unit.data(), unit.size()}));
  } else {
    if (character->length == 1) put("\\");
    put(value.substr(0, character->length));
  }
  return character->length;
}

void JsonLine::put_text(std::string_view value) {
  while (!value.empty()) {
    size_t plain = 0;
    // Copied as it is checked, since most values are too short to be worth a call.
    for (char* to = room_for(value.size()); plain < value.size() && is_plain(value[plain]); ++plain)
      to[plain] = value[plain];
    at_ += plain;
    value.remove_prefix(plain);
    if (!value.empty()) value.remove_prefix(put_special(value));
  }
  put("\"");
}

void JsonLine::put_number(uint64_t value) {
  constexpr size_t kMaxDigits = 20;
  char* to = room_for(kMaxDigits);
  at_ = std::to_chars(to, to + kMaxDigits, value).ptr;
}

JsonLine& JsonLine::pairs(std::string_view key, const std::map<std::string, std::string>& values) {
  open(key);
  for (const auto& [name, value] : values) {
    put(at_[-1] == '{' ? "\"" : ",\"");
    put_text(name);
    put(":\"");
    put_text(value);
  }
  return close();
}

JsonLine& JsonLine::close() {
  if (at_[-1] != '{') {
    put("}");
    return *this;
  }
  // Back over ,"key":{
  for (at_ -= 4; *at_ != '"';) --at_;
  if (at_[-1] == ',') --at_;
  return *this;
}

}  // namespace weir
