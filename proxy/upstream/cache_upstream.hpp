#pragma once

#include "net/event_loop.hpp"
#include "proxy/filters/packages/cache_filter.hpp"
#include "proxy/sides.hpp"

namespace weir {

class Exchange;

// Answers an exchange from the package cache, if need be after another's fill. With no file to
// give, it sends the exchange on to its origin.
class CacheUpstream final : public Task, public Upstream {
 public:
  CacheUpstream(Exchange& exchange, CacheFilter& cache);
  CacheUpstream(const CacheUpstream&) = delete;
  CacheUpstream& operator=(const CacheUpstream&) = delete;
  ~CacheUpstream() override;

  void send_body(std::string_view /*data*/) override {}
  void send_end(const Fields& /*trailers*/) override {}
  bool congested() const override { return false; }
  void resume() override { wake(); }
  void abandon() override;

 private:
  void step() override;
  void look_up();
  bool is_worth_waiting();
  void send_head();
  void send_file();
  Exchange& leave();

  Exchange* exchange_;
  CacheFilter& cache_;
  std::shared_ptr<const PackageCache::Progress> awaited_;
  uint64_t awaited_bytes_ = 0;
  Clock::time_point began_;
  Clock::time_point last_progress_;
  std::optional<PackageCache::File> file_;
  uint64_t sent_ = 0;
};

}  // namespace weir
