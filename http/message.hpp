#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weir {

// Header fields or trailers, in their order and with their spelling. Names match in any case.
class Fields {
 public:
  struct Field {
    std::string_view name;
    std::string_view value;
  };
  class Iterator {
   public:
    Iterator(const Fields& fields, size_t index) : fields_(&fields), index_(index) {}
    Field operator*() const { return fields_->at(index_); }
    void operator++() { ++index_; }
    bool operator==(const Iterator&) const = default;

   private:
    const Fields* fields_;
    size_t index_;
  };

  // The caller vouches that neither holds a line break.
  void add(std::string_view name, std::string_view value);
  void clear();
  void remove(std::string_view name);
  template <class Predicate>
  void remove_if(Predicate unwanted) {
    std::erase_if(entries_, [&](const Entry& entry) { return unwanted(field_of(entry)); });
  }
  // Removes what concerns only one connection: RFC 9110, section 7.6.1, and the framing fields.
  void remove_hop_by_hop();

  std::optional<std::string_view> find(std::string_view name) const;
  size_t count(std::string_view name) const;
  // Whether a comma-separated field, in any of its lines, lists the token.
  bool lists(std::string_view name, std::string_view token) const;

  size_t size() const { return entries_.size(); }
  // As HTTP/1.1 would write them.
  size_t bytes() const;
  Iterator begin() const { return {*this, 0}; }
  Iterator end() const { return {*this, entries_.size()}; }

 private:
  struct Entry {
    uint32_t offset;
    uint32_t name_size;
    uint32_t value_size;
  };
  Field field_of(const Entry& entry) const {
    const char* start = text_.data() + entry.offset;
    return {{start, entry.name_size}, {start + entry.name_size, entry.value_size}};
  }
  Field at(size_t index) const { return field_of(entries_[index]); }

  std::string text_;
  std::vector<Entry> entries_;
};

// A server that merges trailers into the head must not find a second opinion there.
void remove_from_trailers(Fields& trailers);

// How the end of a body is known.
enum class Framing : uint8_t { none, sized, chunked, until_close };

struct MessageHead {
  Fields fields;
  Framing framing = Framing::none;
  // Also set where there is no body to measure, as in a reply to HEAD.
  std::optional<uint64_t> content_length;
  bool http10 = false;
  bool keep_alive = true;

  bool has_body() const { return framing != Framing::none; }
};

struct RequestHead : MessageHead {
  std::string method;
  std::string target;
};

struct ResponseHead : MessageHead {
  unsigned status = 0;
  std::string phrase;

  bool switches_protocols() const { return status == 101; }
  bool is_interim() const { return status < 200 && !switches_protocols(); }
};

// What a parser made of its input so far.
struct Parsed {
  enum class Status : uint8_t { incomplete, done, malformed, too_large };
  Status status = Status::incomplete;
  size_t used = 0;
  std::string_view cause{};  // static text, for the last two

  static Parsed done(size_t used) { return {Status::done, used}; }
  static Parsed malformed(std::string_view cause) { return {Status::malformed, 0, cause}; }
  static Parsed too_large(std::string_view cause) { return {Status::too_large, 0, cause}; }
  bool is_done() const { return status == Status::done; }
  bool failed() const { return status == Status::malformed || status == Status::too_large; }
};

}  // namespace weir
