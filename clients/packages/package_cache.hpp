#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <filesystem>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <thread>

#include "base/fd.hpp"
#include "base/text.hpp"

namespace weir {

struct CacheOptions {
  std::filesystem::path folder{};
  uint64_t capacity = 0;  // 0 for no cache
};

// Files on disk by a key, up to a size in all. The one used longest ago goes first. A file gets its
// name only once all of it is on the disk, so a crash leaves no part of one. Safe on any thread.
class PackageCache {
 public:
  // What is kept with a file. No part holds a line break.
  struct Label {
    uint64_t size = 0;
    std::string digest{};
    std::string address{};  // where it came from; empty through a parent proxy
    std::string content_type{};
    std::string last_modified{};
    std::string etag{};
  };
  struct File {
    Fd fd;
    Label label;

    // How many bytes it read; 0 on an error.
    size_t read(uint64_t offset, std::span<char> into) const;
  };
  struct Progress {
    std::atomic<uint64_t> bytes = 0;
    std::atomic<bool> is_over = false;
  };

  // The sole right to store one key's file. Unless it is kept, it leaves nothing behind.
  class Fill {
   public:
    Fill(PackageCache& cache, std::string key, std::shared_ptr<Progress> progress)
        : cache_(cache), key_(std::move(key)), progress_(std::move(progress)) {}
    Fill(const Fill&) = delete;
    Fill& operator=(const Fill&) = delete;
    ~Fill();

    // Each is false if the file cannot be stored.
    bool begin(uint64_t size);
    bool append(std::string_view bytes);

   private:
    friend class PackageCache;

    PackageCache& cache_;
    std::string key_;
    std::shared_ptr<Progress> progress_;
    Fd file_;
    std::filesystem::path path_;  // until it has its name
    uint64_t size_ = 0;
    uint64_t reserved_ = 0;
  };

  // Throws InputError.
  explicit PackageCache(CacheOptions options);
  PackageCache(const PackageCache&) = delete;
  PackageCache& operator=(const PackageCache&) = delete;
  ~PackageCache() = default;

  // A key is a digest in hexadecimal.
  std::optional<File> open(const std::string& key);
  void drop(const std::string& key);
  // Null unless a fill is under way.
  std::shared_ptr<const Progress> progress_of(const std::string& key) const;
  // Null if one is.
  std::unique_ptr<Fill> start_fill(const std::string& key);
  // Does nothing with one that is not whole. It does not wait for the disk.
  void keep(std::unique_ptr<Fill> fill, const Label& label);

 private:
  struct Entry {
    std::string key;
    uint64_t weight;
  };

  uint64_t weight_of(uint64_t size) const;
  void store_whole_fills(const std::stop_token& stop);
  // These three need the lock.
  void list(const std::string& key, uint64_t weight);
  void unlist(const std::string& key);
  bool make_room(uint64_t weight);

  CacheOptions options_;
  mutable std::mutex mutex_;
  std::list<Entry> by_last_use_;
  StringMap<std::list<Entry>::iterator> entries_;
  StringMap<std::shared_ptr<Progress>> fills_;
  uint64_t stored_ = 0;
  uint64_t reserved_ = 0;
  std::deque<std::unique_ptr<Fill>> whole_;
  std::condition_variable_any has_whole_;
  std::jthread thread_;
};

}  // namespace weir
