#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "http/decompressor.hpp"

namespace weir {

// Where an unpacker puts what it finds, and what it may spend.
struct Unpacking {
  std::function<Job(std::string_view)> write;
  ExpansionLimit& expansion;
  CpuAllowance& cpu;
};

// Reads one compressed file, or one member of a zip, as its bytes go by. It starts at the magic
// number, which chance can also spell.
class Unpacker {
 public:
  enum class State : uint8_t {
    going,
    ended,  // or it has turned out to be no such file
    damaged,
    closed,  // sound, but encrypted or packed in a way that weir does not undo
    too_large,
  };

  Unpacker() = default;
  Unpacker(const Unpacker&) = delete;
  Unpacker& operator=(const Unpacker&) = delete;
  virtual ~Unpacker() = default;

  // Takes all of `input`, unless it stops going.
  virtual Job read(std::string_view& input, const Unpacking& to) = 0;
  State state() const { return state_; }
  // Whether some of it, though sound, was too large to be read.
  virtual bool has_gaps() const { return false; }
  // Whether more than the magic number has shown what it is.
  bool is_recognised() const { return is_recognised_; }

 protected:
  // Gives `write` all that the input holds of one stream. Sets the state where that fails.
  Job decompress(Decompressor& stream, std::string_view& input, const Unpacking& to);

  State state_ = State::going;
  bool is_recognised_ = false;
};

struct ArchiveFormat {
  std::string_view name;
  std::string_view magic;
  // It may give nothing of a block until it has read so many bytes.
  size_t lag;
  std::unique_ptr<Unpacker> (*open)();
};

std::span<const ArchiveFormat> archive_formats();

inline constexpr size_t kMaxMagicLength = 8;

struct ArchiveStart {
  size_t at = 0;
  const ArchiveFormat* format = nullptr;
};
// The first magic number from there on. The format is null if there is none.
ArchiveStart find_archive(std::string_view text, size_t from);
// The format whose magic number the text starts with, or null.
const ArchiveFormat* archive_at(std::string_view text);

// Moves input to `header` until that has `size` bytes. False if it has not yet.
inline bool fill(std::string& header, size_t size, std::string_view& input) {
  const std::string_view more = input.substr(0, size - std::min(size, header.size()));
  header += more;
  input.remove_prefix(more.size());
  return header.size() >= size;
}

}  // namespace weir
