#include "scan/archives/unpacker.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include <boost/crc.hpp>

#include "scan/archives/git_pack.hpp"
#include "scan/sieve.hpp"

namespace weir {
namespace {

using namespace std::string_view_literals;

uint32_t little_endian(std::string_view bytes, size_t at, size_t width) {
  uint32_t value = 0;
  while (width > 0) value = (value << 8) | static_cast<uint8_t>(bytes[at + --width]);
  return value;
}

bool has_crc(std::string_view header, size_t crc_at, size_t from, size_t size) {
  boost::crc_32_type crc;
  crc.process_bytes(header.data() + from, size);
  return crc.checksum() == little_endian(header, crc_at, 4);
}

// A header that can be checked, and then one stream, which starts with that header.
class CompressedFile final : public Unpacker {
 public:
  using Check = bool (*)(std::string_view header);

  // With no coding it can only be recognised. With no check, what it gives must show what it is.
  explicit CompressedFile(std::optional<Coding> coding, size_t header_size = 0,
                          Check check = nullptr)
      : header_size_(header_size), check_(check) {
    if (coding) stream_.emplace(*coding);
  }

  Job read(std::string_view& input, const Unpacking& to) override {
    if (check_ != nullptr && !is_recognised_) {
      if (!fill(header_, header_size_, input)) co_return;
      is_recognised_ = check_(header_);
      if (!is_recognised_ || !stream_) {
        state_ = is_recognised_ ? State::closed : State::ended;
        co_return;
      }
      std::string_view header = header_;
      co_await decompress(*stream_, header, to);
    }
    const Unpacking counted{[&](std::string_view bytes) {
                              made_ += bytes.size();
                              return to.write(bytes);
                            },
                            to.expansion, to.cpu};
    co_await decompress(*stream_, input, counted);
    constexpr size_t kBeyondChance = 1024;
    is_recognised_ = is_recognised_ || made_ > kBeyondChance;
    if (stream_->ended()) state_ = State::ended;
  }

 private:
  size_t header_size_;
  Check check_;
  std::string header_;
  std::optional<Decompressor> stream_;
  size_t made_ = 0;
};

// One member of a zip, from its local header: APPNOTE.TXT, section 4.3.7. The directory at the end
// is not needed, so a zip is read as a stream, and a member that the directory hides is read too.
class ZipMember final : public Unpacker {
 public:
  Job read(std::string_view& input, const Unpacking& to) override {
    if (!has_header_) read_header(input);
    if (!has_header_ || state_ != State::going) co_return;
    co_await decompress(stream_, input, to);
    if (stream_.ended()) state_ = State::ended;
  }

 private:
  static constexpr size_t kFixedSize = 30;

  void read_header(std::string_view& input) {
    if (!fill(header_, kFixedSize, input)) return;
    constexpr uint32_t kDeflate = 8;
    constexpr uint32_t kLastMethod = 99;
    const uint32_t method = little_endian(header_, 8, 2);
    const size_t name_size = little_endian(header_, 26, 2);
    if (method > kLastMethod) {
      state_ = State::ended;
      return;
    }
    if (!fill(header_, kFixedSize + name_size + little_endian(header_, 28, 2), input)) return;
    const bool is_encrypted = (header_[6] & 1) != 0;
    const std::string_view name = std::string_view(header_).substr(kFixedSize, name_size);
    // An odd name may be chance, so damage then raises no alert. It is read all the same.
    is_recognised_ = !name.empty() && std::ranges::none_of(name, [](char c) {
      return static_cast<uint8_t>(c) < ' ';
    });
    has_header_ = true;
    // What is stored is read where it stands, and bzip2, zstd and xz have magic numbers.
    const bool is_read_anyway = method == 0 || method == 12 || method == 93 || method == 95;
    if (is_encrypted || method != kDeflate)
      state_ = !is_recognised_ || (is_read_anyway && !is_encrypted) ? State::ended : State::closed;
  }

  bool has_header_ = false;
  std::string header_;
  Decompressor stream_{Coding::raw_deflate};
};

template <class Made, auto... Arguments>
std::unique_ptr<Unpacker> open_as() {
  return std::make_unique<Made>(Arguments...);
}
template <size_t Size, CompressedFile::Check Check>
std::unique_ptr<Unpacker> only_recognise() {
  return std::make_unique<CompressedFile>(std::nullopt, Size, Check);
}

bool is_xz(std::string_view header) { return has_crc(header, 8, 6, 2); }
bool is_bzip2(std::string_view header) { return header.ends_with("1AY&SY"); }
bool is_7z(std::string_view header) { return has_crc(header, 8, 12, 20); }
// The type of its first block: the main header, or in version 5 that of encryption.
bool is_rar(std::string_view header) {
  return header[6] == 0 ? header[9] == 0x73
                        : header[6] == 1 && (header[13] == 1 || header[13] == 4);
}

constexpr auto kFormats = std::to_array<ArchiveFormat>({
    {"gzip", "\x1f\x8b\x08", 0, open_as<CompressedFile, Coding::gzip>},
    {"zip", "PK\3\4", 0, open_as<ZipMember>},
    {"xz", "\xfd\x37zXZ\0"sv, 0, open_as<CompressedFile, Coding::xz, 12, is_xz>},
    {"bzip2", "BZh", 910'000, open_as<CompressedFile, Coding::bzip2, 10, is_bzip2>},
    {"zstd", "\x28\xb5\x2f\xfd", 131'072, open_as<CompressedFile, Coding::zstd_file>},
    {"git-pack", "PACK\0\0\0"sv, 0, open_as<GitPack>},
    {"7z", "7z\xbc\xaf\x27\x1c", 0, only_recognise<32, is_7z>},
    {"rar", "Rar!\x1a\x07", 0, only_recognise<14, is_rar>},
});

const Sieve& magic_numbers() {
  static const Sieve kSieve = [] {
    Sieve sieve(2);
    unsigned group = 0;
    for (const ArchiveFormat& format : kFormats) sieve.add(group++ % Sieve::kGroups, format.magic);
    return sieve;
  }();
  return kSieve;
}

}  // namespace

Job Unpacker::decompress(Decompressor& stream, std::string_view& input, const Unpacking& to) {
  while (state_ == State::going && stream.has_more(input)) {
    co_await stream.next(input, to.expansion, to.cpu);
    if (!stream.made().empty()) co_await to.write(stream.made());
  }
  if (stream.error() == ScanError::none) co_return;
  state_ = stream.error() == ScanError::too_large ? State::too_large : State::damaged;
}

std::span<const ArchiveFormat> archive_formats() { return kFormats; }

const ArchiveFormat* archive_at(std::string_view text) {
  const auto* format = std::ranges::find_if(kFormats, [&](const ArchiveFormat& each) {
    return text.starts_with(each.magic[0]) && text.starts_with(each.magic);
  });
  return format == kFormats.end() ? nullptr : format;
}

ArchiveStart find_archive(std::string_view text, size_t from) {
  const Sieve& sieve = magic_numbers();
  for (size_t at = from; (at = sieve.next(text, at, text.size())) < text.size(); ++at) {
    if (const ArchiveFormat* format = archive_at(text.substr(at))) return {at, format};
  }
  return {};
}

}  // namespace weir
