#include "clients/packages/package_cache.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <map>

#include "base/digest.hpp"
#include "base/memory.hpp"

namespace weir {
namespace {

// A file starts with its label, a part on each line, in a block of this size.
constexpr size_t kLabelSize = 4096;
constexpr std::string_view kLabelFormat = "weir package file 1";
constexpr std::string_view kPartEnding = ".part";
constexpr size_t kKeyLength = 64;
constexpr uint64_t kMaxCachedFiles = 200'000;
// So that a file which its registry has withdrawn does not live on here.
constexpr time_t kMaxCachedSeconds = time_t{7} * 24 * 3600;

std::string text_of(const PackageCache::Label& label) {
  return join({std::string(kLabelFormat), std::to_string(label.size), label.digest, label.address,
               label.content_type, label.last_modified, label.etag, ""},
              "\n");
}

std::optional<PackageCache::Label> read_label(const Fd& file) {
  std::string block(kLabelSize, '\0');
  struct stat status{};
  if (::fstat(file.get(), &status) != 0 || ::pread(file.get(), block.data(), block.size(), 0) <= 0)
    return std::nullopt;
  std::string_view rest = block;
  const auto next = [&] { return std::string(take_until(rest, '\n')); };
  if (next() != kLabelFormat) return std::nullopt;
  PackageCache::Label label{
      parse_decimal(next()).value_or(0), next(), next(), next(), next(), next()};
  if (label.size + kLabelSize != static_cast<uint64_t>(status.st_size) ||
      std::time(nullptr) - status.st_mtime > kMaxCachedSeconds)
    return std::nullopt;
  return label;
}

}  // namespace

size_t PackageCache::File::read(uint64_t offset, std::span<char> into) const {
  const ssize_t count =
      ::pread(fd.get(), into.data(), into.size(), static_cast<off_t>(kLabelSize + offset));
  return static_cast<size_t>(std::max<ssize_t>(count, 0));
}

PackageCache::Fill::~Fill() {
  if (!path_.empty()) ::unlink(path_.c_str());
  const std::lock_guard lock(cache_.mutex_);
  cache_.reserved_ -= reserved_;
  cache_.fills_.erase(key_);
  progress_->is_over = true;
}

bool PackageCache::Fill::begin(uint64_t size) {
  if (size == 0 || size > cache_.options_.capacity / 4) return false;
  {
    const std::lock_guard lock(cache_.mutex_);
    if (!cache_.make_room(cache_.weight_of(size))) return false;
    reserved_ = cache_.weight_of(size);
    cache_.reserved_ += reserved_;
  }
  size_ = size;
  // Another gateway may have the same folder.
  path_ = cache_.options_.folder / (random_hex(16) + std::string(kPartEnding));
  file_ = Fd(::open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  return file_ && ::lseek(file_.get(), kLabelSize, SEEK_SET) > 0;
}

bool PackageCache::Fill::append(std::string_view bytes) {
  return (progress_->bytes += bytes.size()) <= size_ && write_all(file_.get(), bytes);
}

PackageCache::PackageCache(CacheOptions options) : options_(std::move(options)) {
  namespace fs = std::filesystem;
  std::multimap<std::pair<time_t, long>, Entry> by_use;
  std::error_code error;
  fs::create_directories(options_.folder, error);
  if (!error && ::access(options_.folder.c_str(), W_OK) != 0)
    error = {errno, std::generic_category()};
  if (error)
    throw InputError("--cache: cannot write in " + quote(options_.folder.string()) + ": " +
                     error.message());
  for (const fs::directory_entry& file : fs::directory_iterator(options_.folder)) {
    const std::string name = file.path().filename();
    if (name.ends_with(kPartEnding)) ::unlink(file.path().c_str());
    struct stat status{};
    if (name.size() != kKeyLength || ::stat(file.path().c_str(), &status) != 0) continue;
    const auto size = static_cast<uint64_t>(status.st_size);
    by_use.emplace(std::pair(status.st_atim.tv_sec, status.st_atim.tv_nsec),
                   Entry{name, weight_of(size - std::min<uint64_t>(size, kLabelSize))});
  }
  for (const auto& [time, entry] : by_use) list(entry.key, entry.weight);
  make_room(0);
  thread_ = std::jthread([this](const std::stop_token& stop) { store_whole_fills(stop); });
}

// In whole blocks, and so much that the list of files stays small.
uint64_t PackageCache::weight_of(uint64_t size) const {
  const uint64_t blocks = 1 + ((size + kLabelSize - 1) / kLabelSize);
  return std::max(blocks * kLabelSize, options_.capacity / kMaxCachedFiles);
}

void PackageCache::list(const std::string& key, uint64_t weight) {
  unlist(key);
  entries_[key] = by_last_use_.insert(by_last_use_.end(), {key, weight});
  stored_ += weight;
}

void PackageCache::unlist(const std::string& key) {
  const auto entry = entries_.extract(key);
  if (!entry) return;
  stored_ -= entry.mapped()->weight;
  by_last_use_.erase(entry.mapped());
}

bool PackageCache::make_room(uint64_t weight) {
  // Fills that never end could otherwise empty it.
  if (reserved_ + weight > options_.capacity / 2) return false;
  while (stored_ + reserved_ + weight > options_.capacity) {
    const std::string key = by_last_use_.front().key;
    ::unlink((options_.folder / key).c_str());
    unlist(key);
  }
  return true;
}

std::optional<PackageCache::File> PackageCache::open(const std::string& key) {
  {
    const std::lock_guard lock(mutex_);
    const auto entry = entries_.find(key);
    if (entry == entries_.end()) return std::nullopt;
    by_last_use_.splice(by_last_use_.end(), by_last_use_, entry->second);
  }
  Fd file(::open((options_.folder / key).c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW));
  auto label = read_label(file);
  // The order of use outlasts a restart in this, which most file systems would seldom set.
  constexpr std::array<timespec, 2> kOnlyAccess = {{{0, UTIME_NOW}, {0, UTIME_OMIT}}};
  ::futimens(file.get(), kOnlyAccess.data());
  return label ? std::optional(File{std::move(file), std::move(*label)}) : std::nullopt;
}

void PackageCache::drop(const std::string& key) {
  const std::lock_guard lock(mutex_);
  ::unlink((options_.folder / key).c_str());
  unlist(key);
}

std::shared_ptr<const PackageCache::Progress> PackageCache::progress_of(
    const std::string& key) const {
  const std::lock_guard lock(mutex_);
  const auto fill = fills_.find(key);
  return fill == fills_.end() ? nullptr : fill->second;
}

std::unique_ptr<PackageCache::Fill> PackageCache::start_fill(const std::string& key) {
  const MemoryScope shared(ClientId::none);
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] = fills_.try_emplace(key, std::make_shared<Progress>());
  return is_new ? std::make_unique<Fill>(*this, key, entry->second) : nullptr;
}

void PackageCache::keep(std::unique_ptr<Fill> fill, const Label& label) {
  const std::string text = text_of(label);
  const Fd file = std::move(fill->file_);
  if (fill->progress_->bytes != fill->size_ || text.size() > kLabelSize ||
      ::lseek(file.get(), 0, SEEK_SET) != 0 || !write_all(file.get(), text))
    return;
  const MemoryScope shared(ClientId::none);
  const std::lock_guard lock(mutex_);
  whole_.push_back(std::move(fill));
  has_whole_.notify_one();
}

void PackageCache::store_whole_fills(const std::stop_token& stop) {
  for (;;) {
    std::unique_ptr<Fill> fill;  // dropped after the lock
    std::unique_lock lock(mutex_);
    if (!has_whole_.wait(lock, stop, [&] { return !whole_.empty(); })) return;
    fill = std::move(whole_.front());
    whole_.pop_front();
    lock.unlock();
    const Fd file(::open(fill->path_.c_str(), O_WRONLY | O_CLOEXEC));
    const bool is_on_disk = ::fdatasync(file.get()) == 0;
    lock.lock();
    if (!is_on_disk || ::rename(fill->path_.c_str(), (options_.folder / fill->key_).c_str()) != 0)
      continue;
    fill->path_.clear();
    list(fill->key_, fill->reserved_);
    reserved_ -= std::exchange(fill->reserved_, 0);
  }
}

}  // namespace weir
