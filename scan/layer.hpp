#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "http/decompressor.hpp"
#include "scan/archives/unpacker.hpp"
#include "scan/escapes.hpp"
#include "scan/matcher.hpp"
#include "scan/radix.hpp"

namespace weir {

// What the scans of one message may spend together, and the worst that they have met.
struct ScanAllowance {
  // All that is in a head may expand to so many times its size.
  static constexpr uint64_t kTextFactor = 64;
  static ScanAllowance for_text(CpuAllowance& cpu, size_t size) {
    return {cpu, ExpansionLimit(kTextFactor * size)};
  }

  CpuAllowance& cpu;
  ExpansionLimit expansion{};
  ScanError error = ScanError::none;
  std::string closed_archive{};  // the encoding of the first that could not be read

  void note(ScanError met) { error = std::max(error, met); }
};

// What the layers of one scan share.
struct Scan {
  const Detectors& detectors;
  OnMatch report;
  ScanAllowance& allowance;
  uint64_t fed = 0;  // bytes given to the outermost layer before the block in hand
  size_t open_files = 0;
  size_t lag = 0;  // the longest of any format that has been met
  ScanError error = ScanError::none;

  // Each block is read with the end of the one before, which must not outweigh it.
  size_t block_size() const { return std::max(allowance.cpu.block_size(), detectors.longest()); }
};

// One reading of a stream. It looks for matches in it, and gives whatever it can decode of it to
// further layers, which it makes when it first needs them.
class Layer {
 public:
  static constexpr unsigned kMaxNested = 2;

  struct Origin {
    std::string encoding{};
    unsigned depth = 0;  // decodings since the outside, or since the last decompression
    unsigned files_around = 0;
    Matcher::Manner manner{};
    bool is_coded = false;       // as declared, so someone else unpacks it
    bool is_compressed = false;  // with gzip, too, in which no other file is looked for
  };

  Layer(Scan& scan, Origin origin);
  Layer(const Layer&) = delete;
  Layer& operator=(const Layer&) = delete;
  ~Layer();

  Job feed(std::string_view bytes, bool last);
  // For more than a block.
  Job feed_in_blocks(std::string_view bytes, bool last);

  // Over this layer and all below it: when the oldest match began to wait, if any waits. Those that
  // have waited since before `deadline` are reported.
  std::optional<uint64_t> settle(uint64_t deadline);
  // How many of the newest bytes could be the start of one of the policy's secrets, in any reading.
  size_t begun_secret();
  // The newest bytes: as many as a match can take.
  std::string_view recent() const { return recent_; }
  // For a stream that was declared as compressed, and is not. It holds from the next block on.
  void unpack_files();

 private:
  // Decodes only the text around the escapes, since the rest would read the same again.
  struct Unescaping {
    std::unique_ptr<Layer> inner;
    uint64_t at = 0;
    uint64_t until = 0;
  };
  struct Digits {
    RadixDecoder decoder;
    std::vector<std::unique_ptr<Layer>> alignments{};
  };
  struct File {
    const ArchiveFormat& format;
    std::unique_ptr<Unpacker> unpacker;
    uint64_t at;  // of its next byte
    bool starts_its_stream;
    // In another file, or in a decoding that may be the wrong one, a sound file can look damaged.
    bool may_be_garbled;
    std::unique_ptr<Layer> inner{};
  };

  size_t reach() const;
  Origin below(std::string_view encoding) const;
  Origin inside(const ArchiveFormat& format) const;
  bool any_below(const std::function<bool(Layer&)>& test);
  bool reads_a_file();

  bool goes_on_unescaping(const EscapeScheme& scheme, Unescaping& state, const Window& window,
                          bool is_noise);
  Job follow_escapes(const EscapeScheme& scheme, Unescaping& state, const Window& window,
                     bool is_noise);
  bool start_unescaping(const EscapeScheme& scheme, Unescaping& state, const Window& window);
  Job follow_digits(const Radix& radix, Digits& state, std::string_view packed, bool last);
  bool open_file(const Window& window);
  Job read_file(File& file, const Window& window);
  void close_file(const File& file);
  void note_unreadable(const ArchiveFormat& format);
  Job follow_files(const Window& window);

  Scan& scan_;
  Origin origin_;
  Matcher matcher_;
  std::string recent_;
  uint64_t size_ = 0;
  std::array<Unescaping, 3> escapes_;
  std::array<Digits, 3> digits_;
  // A file that was cut short reads on into the next, so several can be open.
  std::vector<std::unique_ptr<File>> files_;
  uint64_t files_from_ = 0;
  uint64_t files_until_ = 0;  // what lies before was read as a part of a file
};

}  // namespace weir
