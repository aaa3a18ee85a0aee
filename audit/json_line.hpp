#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace weir {

// Appends compact JSON to a string. A JSON library would build a tree for each request, and would
// throw on, or pass through, the invalid UTF-8 that clients send. Keys are short, trusted literals.
class JsonLine {
 public:
  // Until end(), the string also holds room for what is to come.
  explicit JsonLine(std::string& out) : out_(out), at_(out.data() + out.size()), end_(at_) {
    put("{");
  }

  // Leaves out an empty value. Invalid UTF-8 becomes U+FFFD, and control characters are escaped.
  JsonLine& text(std::string_view key, std::string_view value) {
    if (!value.empty()) raw(key, "\"").put_text(value);
    return *this;
  }
  JsonLine& texts(std::string_view key, std::span<const std::string> values) {
    raw(key, "[");
    for (const std::string& value : values) {
      put(&value == values.data() ? "\"" : ",\"");
      put_text(value);
    }
    put("]");
    return *this;
  }
  JsonLine& nonempty(std::string_view key, std::span<const std::string> values) {
    return values.empty() ? *this : texts(key, values);
  }
  // An object whose keys are not trusted.
  JsonLine& pairs(std::string_view key, const std::map<std::string, std::string>& values);
  JsonLine& number(std::string_view key, uint64_t value) {
    raw(key, "").put_number(value);
    return *this;
  }
  JsonLine& nonzero(std::string_view key, uint64_t value) {
    return value == 0 ? *this : number(key, value);
  }
  // Inlined, the copies of literals become a few moves.
  [[gnu::always_inline]] JsonLine& raw(std::string_view key, std::string_view json) {
    char* to = room_for(key.size() + json.size() + 4);
    if (to[-1] != '{') *to++ = ',';
    *to++ = '"';
    to = std::ranges::copy(key, to).out;
    *to++ = '"';
    *to++ = ':';
    at_ = std::ranges::copy(json, to).out;
    return *this;
  }

  // An object that gets no member is left out.
  JsonLine& open(std::string_view key) { return raw(key, "{"); }
  JsonLine& close();
  void end(std::string_view ending);

 private:
  char* room_for(size_t size) {
    if (std::cmp_less(end_ - at_, size)) grow(size);
    return at_;
  }
  void put(std::string_view bytes) { at_ = std::ranges::copy(bytes, room_for(bytes.size())).out; }
  void grow(size_t size);
  void put_text(std::string_view value);
  size_t put_special(std::string_view value);
  void put_number(uint64_t value);

  std::string& out_;
  char* at_;
  char* end_;
};

}  // namespace weir
