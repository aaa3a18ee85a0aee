#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "audit/name_lock.hpp"
#include "base/text.hpp"

namespace weir {

struct Rotation {
  uint64_t size = uint64_t{100} << 20;  // at which a file is put aside; 0 for never
  uint64_t kept = 10;                   // how many of those are kept

  bool operator==(const Rotation&) const = default;
};

struct LogInUse : InputError {
  using InputError::InputError;
};

// The file that records are appended to, or standard output for "-".
class LogFile {
 public:
  // The last record that the log held when it was opened.
  struct Tail {
    uint64_t sequence = 0;
    std::string signature;
    std::string checkpoint_link;
    std::string timestamp;
    bool was_a_stop = false;
    bool lacks_a_line_end = false;
  };

  // Throws if it cannot be opened, or if another process is writing to it.
  LogFile(const std::string& path, Rotation rotation);
  LogFile(const LogFile&) = delete;
  LogFile& operator=(const LogFile&) = delete;
  ~LogFile();

  const Tail& tail() const { return tail_; }

  // Rotates the file if it is full, and follows its name if someone else has moved or removed it.
  // False on an error, which errno names: EBUSY if another process has taken the log.
  bool prepare();
  bool is_empty() const { return !path_.empty() && size_ == 0; }
  // How much may be appended before it is full.
  uint64_t room() const;

  // Returns how much was written. Less than all of it means an error, which errno names. A file is
  // never left with a part of a line.
  size_t append(std::string_view bytes);

 private:
  void read_tail();
  bool rotate();
  int open_locked(const std::string& path, int access);
  bool reopen();
  size_t append_to_pipe(std::string_view bytes) const;

  std::string path_;  // empty unless it is a regular file
  Rotation rotation_;
  NameLock name_lock_;
  bool is_locked_out_ = false;
  int fd_ = -1;
  uint64_t size_ = 0;
  uint64_t full_at_ = 0;
  Tail tail_;
};

// Whether this log, or a file that rotation has made of it, has a record with a signature.
bool has_signed_records(const std::string& path);

}  // namespace weir
