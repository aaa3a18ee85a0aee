#include "proxy/filters/chain.hpp"

#include "base/invariant.hpp"
#include "base/trace.hpp"
#include "policy/packages/package_decision.hpp"
#include "proxy/filters/bodies/git.hpp"
#include "proxy/filters/bodies/graphql.hpp"
#include "proxy/filters/bodies/mcp.hpp"
#include "proxy/filters/bodies/model.hpp"
#include "proxy/filters/credentials.hpp"
#include "proxy/filters/decode.hpp"
#include "proxy/filters/hand_back.hpp"
#include "proxy/filters/issued.hpp"
#include "proxy/filters/login.hpp"
#include "proxy/filters/mask.hpp"
#include "proxy/filters/packages/cache_filter.hpp"
#include "proxy/filters/packages/digest_filter.hpp"
#include "proxy/filters/packages/index_filter.hpp"
#include "proxy/filters/packages/package_filter.hpp"
#include "proxy/filters/paging.hpp"
#include "proxy/filters/refused_upload.hpp"
#include "proxy/filters/signing.hpp"
#include "proxy/filters/swap.hpp"
#include "proxy/filters/web.hpp"

namespace weir {

Refusal refusal_after(const Pause& pause, const RequestContext& context) {
  return pause.refusal ? *pause.refusal
                       : *too_long_to_hold(context, "it could not be judged within the limits");
}

// The order of the filters stands here and in the next two functions. The rules have been applied,
// and a filter is made only where their verdict calls for it.
void FilterChain::assemble_request() {
  const bool is_by_web = context_.verdict().is_by_web();
  if (!is_by_web) request_.secrets = HostSecrets(context_, request_.addressing);
  request_filters_.push_back(&head_scan_);
  if (request_.is_refused) {
    if (!context_.verdict().allowed() && context_.scans() && request_.head.has_body())
      request_filters_.push_back(make<RefusedUploadFilter>(request_));
    return;
  }
  if (inserted_ != nullptr) request_filters_.push_back(inserted_);
  if (is_by_web) request_filters_.push_back(make<WebFilter>());
  add_package_filters();
  add_body_rules();
  const auto add = [&](auto* filter) {
    return static_cast<decltype(filter)>(request_filters_.emplace_back(filter));
  };
  if (const Login* login = LoginFilter::login_for(context_.policy(), request_))
    login_ = add(make<LoginFilter>(request_, *login));
  if (context_.scans() && (request_.head.has_body() || request_.facts.websocket))
    body_scan_ = add(make<BodyScanFilter>(request_));
  if (!request_.secrets.empty()) {
    issued_tokens_ = add(make<IssuedTokenFilter>(request_));
    credentials_ = add(make<CredentialFilter>(request_));
    if (request_.secrets.signing_part(kAwsKeyVariable) != nullptr)
      add(make<SigningFilter>(request_));
    add(make<SwapFilter>(request_));
  }
  // Always, since a reload can bring a budget while the request is under way.
  add(&budget_);
  if (PackageCache* cache = context_.environment().cache;
      cache != nullptr && package_ != nullptr &&
      package_->wanted().kind == PackageRequest::Kind::file)
    cache_ = add(make<CacheFilter>(*cache, request_, package_->wanted()));
  made_for_request_ = made_.size();
}

void FilterChain::add_package_filters() {
  index_reader_ = request_.reader;
  const auto wanted = index_reader_ != nullptr
                          ? std::nullopt
                          : read_package_request(context_.policy(), request_.addressing.destination,
                                                 request_.facts.path);
  if (wanted) {
    package_ = make<PackageFilter>(request_, *wanted);
    request_filters_.push_back(package_);
    if (IndexFilter::is_called_for(context_, request_, *wanted))
      index_reader_ = make<IndexFilter>(request_, *wanted);
  }
  if (index_reader_ != nullptr) request_filters_.push_back(index_reader_);
}

void FilterChain::add_body_rules() {
  const RuleList rules = constraints_on(context_.rules(), context_.target());
  const auto any_has = [&](auto member) {
    return std::ranges::any_of(rules, [&](const Rule* rule) {
      return static_cast<bool>(std::invoke(member, *rule->constraints));
    });
  };
  const auto add = [&](Filter* filter) { request_filters_.push_back(filter); };
  if (any_has(&Constraints::is_for_a_model) &&
      (request_.head.has_body() || request_.facts.websocket))
    add(model_ = make<ModelFilter>(context_, request_, rules));
  if (PushFilter::is_called_for(request_)) add(make<PushFilter>(context_, request_, rules));
  if (context_.verdict().only_downloads_lfs()) add(make<LfsFilter>(request_));
  if (any_has(&Constraints::mutations)) add(make<GraphqlFilter>(request_));
  if (any_has(&Constraints::tools)) add(mcp_ = make<McpFilter>(request_));
}

void FilterChain::assemble_response(const ResponseHead& head) {
  const auto add = [&](Filter* filter) {
    if (filter != nullptr) response_filters_.push_back(filter);
  };
  const std::vector<std::string_view> forms = forms_to_mask(head);
  add(inserted_);
  if (package_ != nullptr && package_->awaits_date()) add(package_);
  if (cache_ != nullptr && cache_->fills()) add(cache_);
  add(model_);
  const bool has_digests = context_.environment().cache != nullptr && package_ != nullptr &&
                           DigestFilter::is_called_for(package_->wanted(), head);
  const bool has_tools = mcp_ != nullptr && mcp_->reads(head);
  const bool is_read = login_ != nullptr || has_tools || has_digests ||
                       (index_reader_ != nullptr && head.status == 200);
  if (is_read || !forms.empty())
    add(!is_read && DecodeFilter::is_stored_file(request_, head) ? make<DecodeFilter>(forms)
                                                                 : make<DecodeFilter>());
  add(login_);
  if (has_tools) add(mcp_);
  if (HandBackFilter::is_called_for(request_)) add(make<HandBackFilter>(request_));
  if (!forms.empty()) add(make<MaskFilter>(forms));
  add(credentials_);
  add(issued_tokens_);
  if (has_digests) add(make<DigestFilter>(context_, package_->wanted()));
  add(index_reader_);
  if (PagingFilter::is_called_for(context_, head)) add(make<PagingFilter>(request_));
}

std::vector<std::string_view> FilterChain::forms_to_mask(const ResponseHead& head) const {
  std::vector<std::string_view> forms;
  for (const Secret* secret : request_.secrets.all())
    forms.insert(forms.end(), secret->echoes.begin(), secret->echoes.end());
  if (!request_.signature.empty()) forms.emplace_back(request_.signature);
  // A proxy's error page, and its answer to TRACE, can repeat the request with our password in it.
  if (context_.way() == RequestContext::Way::parent && !request_.addressing.secure &&
      (head.status >= 400 || request_.facts.method == "TRACE")) {
    const auto& login = context_.environment().parent->echoes;
    forms.insert(forms.end(), login.begin(), login.end());
  }
  return forms;
}

BodyPipeline& FilterChain::request_body() {
  if (!request_body_)
    request_body_ = std::make_unique<BodyPipeline>(BodyPipeline::Direction::request);
  return *request_body_;
}

BodyPipeline& FilterChain::response_body() {
  if (!response_body_) {
    response_body_ = std::make_unique<BodyPipeline>(BodyPipeline::Direction::response);
    response_body_->connect({response_filters_.data(), response_filters_.size()});
  }
  return *response_body_;
}

bool FilterChain::wants_request_body() {
  if (stage_ == Stage::head || request_body().input_ended()) return false;
  return stage_ == Stage::awaiting_body ||
         (!request_body().is_paused() &&
          (stage_ == Stage::held || request_body().output().empty()));
}

const Refusal* FilterChain::pending_refusal() const {
  if (context_.findings().refusal()) return &*context_.findings().refusal();
  if (held_) return &held_->refusal();
  if (rules_refusal_) return &*rules_refusal_;
  return stage_ == Stage::awaiting_body && next_request_filter_ == 0 ? pause_->refusal.get()
                                                                     : nullptr;
}

// Moves on to the next filter, and gives Continue, unless the step stops the head.
Step FilterChain::take_head_step(Step step) {
  const bool is_of_the_rules = next_request_filter_ == 0;
  if (auto* pause = std::get_if<Pause>(&step)) {
    // A scan that has yielded keeps its decoders.
    if (!is_of_the_rules && context_.is_out_of_memory()) return context_.out_of_memory();
    pause_ = *pause;
    if (!pause->is_for_the_body()) return step;
    invariant(request_.head.has_body() && !request_.whole_body,
              "a head waits only for a body that is still to come");
    stage_ = Stage::awaiting_body;
    holds_head_ = true;
    return step;
  }
  if (auto* refusal = std::get_if<Refusal>(&step); refusal != nullptr && is_of_the_rules) {
    // What the head holds is found first, and goes before it.
    context_.record().reason = refusal->reason;
    context_.record().defer_start();
    rules_refusal_ = std::move(*refusal);
    request_.is_refused = true;
  } else if (!continues(step)) {
    return step;
  }
  if (is_of_the_rules) assemble_request();
  ++next_request_filter_;
  return Continue();
}

Step FilterChain::run_request_head() {
  while (next_request_filter_ < request_filters_.size()) {
    Filter& filter = *request_filters_[next_request_filter_];
    trace(context_.client().connection, {"request filter:", TraceWord::constant(filter.name())});
    Step step = take_head_step(filter.on_request_head(context_, request_.head));
    if (!continues(step)) return step;
  }
  if (rules_refusal_) return ask_a_person();
  request_.whole_body.reset();
  stage_ =
      (holds_head_ || request_.hold) && request_.head.has_body() ? Stage::held : Stage::released;
  if (request_.head.has_body() || request_.facts.websocket) {
    // The first two judge only heads.
    request_body().connect({request_filters_.data() + 2, request_filters_.size() - 2});
  }
  return Continue();
}

// Only once the scans have found nothing. Whatever the answer, every filter still has its say.
Step FilterChain::ask_a_person() {
  if (!held_ && (request_.refusal || !context_.may_ask(*rules_refusal_))) return *rules_refusal_;
  if (!held_) held_ = std::make_unique<HeldRequest>(context_, *rules_refusal_);
  switch (held_->state()) {
    case HeldRequest::State::waiting:
      return *(pause_ = Pause{Pause::Until::answered, held_->time_limit()});
    case HeldRequest::State::refused: return held_->refusal();
    case HeldRequest::State::judge_anew: break;
  }
  start_over();
  return Pause();
}

void FilterChain::start_over() {
  held_.reset();
  rules_refusal_.reset();
  pause_ = Pause();
  request_.is_refused = holds_head_ = false;
  request_.whole_body.reset();
  request_filters_.resize(1);
  made_.clear();
  next_request_filter_ = 0;
}

Step FilterChain::run_request_body() {
  Step step = request_body_->run(context_);
  if (continues(step) && request_body_->is_finished()) stage_ = Stage::released;
  if (continues(step) && stage_ == Stage::held && request_.hold) step = *request_.hold;
  if (const auto* pause = std::get_if<Pause>(&step)) pause_ = *pause;
  return step;
}

Step FilterChain::offer_body() {
  request_.whole_body = request_body().input().view();
  request_.has_trailers = request_body().trailers().size() > 0;
  stage_ = Stage::head;
  return run_request();
}

Step FilterChain::run_request() {
  if (stage_ == Stage::head) {
    Step step = run_request_head();
    if (!continues(step) && stage_ != Stage::awaiting_body) return step;
  }
  if (stage_ == Stage::awaiting_body) {
    if (request_body().input().size() > pause_->max_body) return expire_request();
    return request_body().input_ended() ? offer_body() : *pause_;
  }
  return request_body_ ? run_request_body() : Continue();
}

Step FilterChain::expire_request() {
  invariant(pause_.has_value(), "only a pause expires");
  if (held_) return held_->refusal();
  if (stage_ == Stage::awaiting_body && pause_->until == Pause::Until::start_of_body)
    return offer_body();
  Refusal refusal = refusal_after(*pause_, context_);
  if (next_request_filter_ > 0) return refusal;
  stage_ = Stage::head;
  std::ignore = take_head_step(std::move(refusal));
  return run_request();
}

std::optional<Refusal> FilterChain::on_retry(size_t body_size) {
  for (Filter* filter : request_filters_) {
    if (auto refusal = filter->on_retry(context_, body_size)) return refusal;
  }
  return std::nullopt;
}

bool FilterChain::filters_response(const ResponseHead& head) {
  invariant(head_is_released(), "a response follows a request that was released");
  response_filters_.clear();
  made_.resize(made_for_request_);
  next_response_filter_ = 0;
  assemble_response(head);
  return !response_filters_.empty();
}

Step FilterChain::run_response_head(ResponseHead& head) {
  for (; next_response_filter_ < response_filters_.size(); ++next_response_filter_) {
    Filter& filter = *response_filters_[next_response_filter_];
    trace(context_.client().connection, {"response filter:", TraceWord::constant(filter.name())});
    Step step = filter.on_response_head(context_, head);
    invariant(!head.is_interim() || !std::holds_alternative<Pause>(step),
              "an interim head is not paused");
    if (!continues(step)) return step;
  }
  return Continue();
}

}  // namespace weir
