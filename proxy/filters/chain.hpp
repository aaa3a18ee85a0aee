#pragma once

#include <memory>

#include <boost/container/static_vector.hpp>

#include "clients/held_request.hpp"
#include "proxy/filters/body_pipeline.hpp"
#include "proxy/filters/body_scan.hpp"
#include "proxy/filters/budget.hpp"
#include "proxy/filters/head_scan.hpp"
#include "proxy/filters/rules.hpp"

namespace weir {

class PackageFilter;
class McpFilter;

// Takes one request, and then its response, through their filters. It knows no socket: its owner
// feeds it, runs it, and sends on what it has released.
class FilterChain {
 public:
  // Both must outlive it.
  FilterChain(RequestContext& context, ProxiedRequest& request)
      : context_(context),
        request_(request),
        rules_(request),
        head_scan_(request),
        budget_(request) {}

  // For tests: this filter runs after the head's scan, and first on the response.
  void insert(Filter& filter) { inserted_ = &filter; }

  // Goes as far as it can. After a Pause it is run again; any other step but Continue is its end.
  [[nodiscard]] Step run_request();
  // For a pause of the request that has passed its time limit.
  [[nodiscard]] Step expire_request();
  // Nothing may be sent upstream before this.
  bool head_is_released() const { return stage_ == Stage::released; }
  bool awaits_a_person() const { return held_ != nullptr; }
  bool wants_request_body();
  bool holds_request_bytes() const { return body_scan_ != nullptr && body_scan_->holds_bytes(); }
  // Made when it is first asked for.
  BodyPipeline& request_body();
  // What would end the request if it went on, for the record of one that does not.
  const Refusal* pending_refusal() const;
  [[nodiscard]] std::optional<Refusal> on_retry(size_t body_size);

  // For each head. If it is false, that head and its body are none of the chain's business.
  bool filters_response(const ResponseHead& head);
  // Continue means that the head may be sent. After a Pause, call it again with the same head.
  [[nodiscard]] Step run_response_head(ResponseHead& head);
  BodyPipeline& response_body();

 private:
  enum class Stage : uint8_t {
    head,
    awaiting_body,  // a filter holds the head, and the body is collected for it
    held,           // the head has passed, and waits until all the body has too
    released,
  };
  using Filters = boost::container::static_vector<Filter*, 20>;

  template <class Made, class... Arguments>
  Made* make(Arguments&&... arguments) {
    auto made = std::make_unique<Made>(std::forward<Arguments>(arguments)...);
    Made* filter = made.get();
    made_.push_back(std::move(made));
    return filter;
  }
  void assemble_request();
  void add_package_filters();
  void add_body_rules();
  void assemble_response(const ResponseHead& head);
  std::vector<std::string_view> forms_to_mask(const ResponseHead& head) const;
  Step run_request_head();
  Step ask_a_person();
  void start_over();
  Step offer_body();
  Step take_head_step(Step step);
  Step run_request_body();

  RequestContext& context_;
  ProxiedRequest& request_;
  RulesFilter rules_;
  HeadScanFilter head_scan_;
  BudgetFilter budget_;
  // Before the filters below, whose jobs may borrow from them.
  std::unique_ptr<BodyPipeline> request_body_;
  std::unique_ptr<BodyPipeline> response_body_;
  std::vector<std::unique_ptr<Filter>> made_;
  size_t made_for_request_ = 0;
  BodyScanFilter* body_scan_ = nullptr;
  // These see the response too.
  PackageFilter* package_ = nullptr;
  Filter* index_reader_ = nullptr;
  CacheFilter* cache_ = nullptr;
  Filter* login_ = nullptr;
  Filter* model_ = nullptr;
  McpFilter* mcp_ = nullptr;
  Filter* issued_tokens_ = nullptr;
  Filter* credentials_ = nullptr;
  Filter* inserted_ = nullptr;

  Filters request_filters_{&rules_};
  Filters response_filters_;
  size_t next_request_filter_ = 0;
  size_t next_response_filter_ = 0;
  Stage stage_ = Stage::head;
  bool holds_head_ = false;
  std::optional<Pause> pause_;            // of the request
  std::optional<Refusal> rules_refusal_;  // told once the request has been scanned
  std::unique_ptr<HeldRequest> held_;
};

// What a request gets when this pause has passed a limit.
Refusal refusal_after(const Pause& pause, const RequestContext& context);

}  // namespace weir
