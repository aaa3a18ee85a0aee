#include "proxy/filters/bodies/model.hpp"

#include <algorithm>

#include "base/glob.hpp"
#include "policy/bodies/remote_use.hpp"
#include "policy/url.hpp"
#include "proxy/forwarding.hpp"

namespace weir {
namespace {

bool must_be_judged(const Rule* rule) {
  const Constraints& asked = *rule->constraints;
  return asked.remote_tools == RemoteTools::block || asked.models ||
         (asked.token_budget && asked.token_budget->limits());
}

const Rule* strictest_on_remote_tools(const RuleList& rules) {
  const auto found = std::ranges::max_element(
      rules, {}, [](const Rule* rule) { return rule->constraints->remote_tools; });
  return found != rules.end() && (*found)->constraints->remote_tools > RemoteTools::allow ? *found
                                                                                          : nullptr;
}

// Gemini's is in the path: models/NAME:METHOD.
void add_models_of_path(std::string_view path, ModelCall& call) {
  for (const PathReading& reading : read_path(path)) {
    const Segments& parts = reading.segments;
    const size_t colon = parts.size() > 1 ? parts.back().rfind(':') : std::string::npos;
    if (colon != std::string::npos && to_lower(parts[parts.size() - 2]).ends_with("models"))
      call.add_model(std::string_view(parts.back()).substr(0, colon));
  }
}

// As the sandbox's own GET would be.
std::string charge_for_fetch(RequestContext& context, const Policy& policy, const RemoteUse& use) {
  const auto url = Url::parse(std::string_view(use.what).substr(0, use.what.find('#')));
  if (!url) return {};
  const Destination to{url->authority.host, url->port()};
  const Request request{"GET", url->resource.path, url->resource.query.value_or("")};
  const Verdict verdict = decide(policy, Target::of(to, request));
  const Client& client = context.client();
  Accounts& accounts = client.accounts();
  const bool fits = accounts.count_name(client.party(), name_limits(policy, verdict, to.host),
                                        to.host.text()) == nullptr &&
                    accounts.spend(client.party(), upload_limits(policy, verdict), use.what.size(),
                                   Terms::all_or_nothing)
                            .exceeded == nullptr;
  return fits ? "" : "fetch a URL on " + to.host.text() + ", whose budget is spent";
}

}  // namespace

ModelFilter::ModelFilter(RequestContext& context, ProxiedRequest& request, const RuleList& rules)
    : JsonRuleFilter(request, std::ranges::any_of(rules, must_be_judged)),
      meter_(context),
      alerts_(strictest_on_remote_tools(rules) != nullptr) {}

ModelFilter::~ModelFilter() {
  while (meter_.has_calls()) {
    if (request_.was_sent) {
      meter_.end_call(UINT64_MAX);
    } else {
      meter_.end_counted_call();
    }
  }
}

void ModelFilter::give_up(RequestContext& context, std::string_view complaint, Reason reason) {
  if (!enforces_ && alerts_) {
    context.findings().add_unreadable("json", place());
    context.remark("remote_tools: could not judge a " + std::string(place()) + ", which " +
                   std::string(complaint));
  }
  JsonRuleFilter::give_up(context, complaint, reason);
}

bool ModelFilter::path_says(std::string_view patterns) const {
  return std::ranges::all_of(read_path(request_.facts.path), [&](const PathReading& reading) {
    return !reading.segments.empty() && is_among(patterns, reading.segments.back());
  });
}

Job ModelFilter::judge_json(RequestContext& context, const JsonNode& body) {
  // A WebSocket can outlast a policy.
  const std::shared_ptr<const Policy> policy = context.client().sandbox->policy.load();
  const RuleList rules = constraints_on(*policy, context.target());
  enforces_ = enforces_ || (request_.facts.websocket && std::ranges::any_of(rules, must_be_judged));
  ModelCall call;
  add_models_of_path(request_.facts.path, call);
  co_await call.read(body, context.cpu());
  if (!call.models.empty()) context.record().model = for_record(context, call.models.front());
  const bool is_a_call = !request_.facts.websocket || !call.models.empty() ||
                         body.text_of("type") == "response.create";
  if (is_a_call && !(call.models.empty() && path_says("cancel")))
    judge_models(context, call, rules);
  const Rule* on_tools = strictest_on_remote_tools(rules);
  if (on_tools != nullptr && !refusal_)
    co_await judge_remote_uses(context, call, *policy, *on_tools);
  const size_t size = body.extent.end;
  if (call.is_ambiguous) give_up(context, "has one key in two spellings", Reason::bad_request);
  if (refusal_ || !is_a_call ||
      path_says("count_tokens input_tokens *:countTokens moderations cancel"))
    co_return;
  runs_in_background_ = call.runs_in_background;
  while (meter_.draws_for(rules, estimate_of(call, size))) co_await YieldPoint(context.cpu());
  ++calls_;
  refusal_ = meter_.admit(policy, rules, estimate_of(call, size));
}

void ModelFilter::judge_models(RequestContext& context, const ModelCall& call,
                               const RuleList& rules) {
  for (const Rule* rule : rules) {
    const auto& allowed = rule->constraints->models;
    if (!allowed) continue;
    const auto other = std::ranges::find_if(call.models, [&](const std::string& model) {
      return model.empty() || !matches_any(*allowed, model);
    });
    if (other == call.models.end() && !call.models.empty()) continue;
    refuse(context, Reason::model_not_allowed,
           "models: allows " + join(*allowed, ", ") + ", and not " +
               (call.models.empty() || other->empty() ? "a call that does not name its model"
                                                      : for_record(context, *other)),
           rule);
  }
}

Job ModelFilter::judge_remote_uses(RequestContext& context, const ModelCall& call,
                                   const Policy& policy, const Rule& rule) {
  const bool blocks = rule.constraints->remote_tools == RemoteTools::block;
  for (const RemoteUse& use : call.remote_uses) {
    co_await YieldPoint(context.cpu());
    std::string objection =
        objection_to(use, policy, *context.target().host, context.environment().advisories);
    if (objection.empty() && blocks && use.kind == RemoteUse::Kind::url)
      objection = charge_for_fetch(context, policy, use);
    if (objection.empty()) {
      context.remark(use.kind == RemoteUse::Kind::search
                         ? "the provider may search the web for it"
                         : "the provider may fetch from allowed hosts for it",
                     false);
      if (use.kind == RemoteUse::Kind::search)
        context.record().operation = for_record(context, use.what);
      continue;
    }
    const std::string cause = "it asks the provider to " + for_record(context, objection);
    context.findings().add_remote_tool(use.what, place(), blocks);
    if (blocks) {
      refuse(context, Reason::remote_tool, cause, &rule);
    } else if (!std::exchange(has_remarked_, true)) {
      context.remark(cause + "; remote_tools: block would refuse that");
    }
    co_return;
  }
}

TokenMeter::Estimate ModelFilter::estimate_of(const ModelCall& call, size_t size) const {
  constexpr uint64_t kBytesInToken = 3;
  constexpr uint64_t kBytesOfFileInToken = 100;
  constexpr uint64_t kLongestAnswer = 128'000;
  const uint64_t files = std::min<uint64_t>(call.inline_size, size);
  const uint64_t answer = call.max_output > 0 ? call.max_output : kLongestAnswer;
  return {1 + ((size - files) / kBytesInToken) + (files / kBytesOfFileInToken),
          path_says("embeddings *:embedContent *:batchEmbedContents") ? 0 : answer * call.choices};
}

Step ModelFilter::on_response_head(RequestContext& /*context*/, ResponseHead& head) {
  if (head.is_interim()) return Continue();
  if (head.switches_protocols()) {
    reply_ = Reply::frames;
  } else if (head.status >= 300) {
    meter_.end_counted_call();
  } else {
    reply_ = media_type(head) == "text/event-stream" ? Reply::events : Reply::unknown;
    plain_reply_ = PlainBody(head.fields);
  }
  return Continue();
}

void ModelFilter::read_json(std::string_view piece) {
  constexpr size_t kMaxText = 64;
  if (!outline_)
    outline_.emplace(
        TokenUsage::kDepth, [this](JsonOutline::Value& value) { usage_.take(value); }, kMaxText);
  outline_->read(piece);
}

Job ModelFilter::read_text(std::string_view text, CpuAllowance& cpu) {
  constexpr size_t kMaxEvent = size_t{16} << 20;
  reply_size_ += text.size();
  // Some backends send events under no type.
  if (const std::string_view start = trim(text); reply_ == Reply::unknown && !start.empty())
    reply_ = start[0] == '{' || start[0] == '[' ? Reply::json : Reply::events;
  if (reply_ == Reply::json) read_json(text);
  while (reply_ == Reply::events && events_.next(text)) {
    const std::string_view data = events_.event().data;
    for (size_t at = 0; at < data.size(); at += CpuAllowance::kMaxBlock) {
      read_json(data.substr(at, CpuAllowance::kMaxBlock));
      co_await YieldPoint(cpu);
    }
    outline_.reset();
  }
  if (events_.unfinished().size() > kMaxEvent) events_ = {};
  co_await YieldPoint(cpu);
}

// Tokens are charged before the client has them, so that its next call finds the budget settled.
Job ModelFilter::read_reply(RequestContext& context, Buffer& in, Buffer& out) {
  const PlainBody::Take take = [&](std::string_view text) {
    return read_text(text, context.cpu());
  };
  while (!in.empty()) {
    std::string_view piece = in.view().substr(0, context.cpu().block_size());
    bool ends_message = false;
    if (reply_ == Reply::frames) {
      const MessageFraming::Piece frame = frames_.next(piece);
      piece = frame.wire;
      if (frame.role == MessageFraming::Piece::Role::payload) read_json(frame.text);
      ends_message = frame.ends && frame.role != MessageFraming::Piece::Role::aside;
      co_await YieldPoint(context.cpu());
    } else {
      co_await plain_reply_.feed(piece, context.cpu(), take);
    }
    meter_.count(usage_);
    if (ends_message) outline_.reset();
    // Where the client has sent anything but calls, an error may be about that, and end none.
    if (ends_message && (usage_.is_final() || (usage_.is_error() && calls_ == messages_))) {
      meter_.end_counted_call();
      usage_ = {};
    }
    out.append(piece);
    in.consume(piece.size());
  }
}

Step ModelFilter::on_response_body(RequestContext& context, Buffer& in, Buffer& out, bool last) {
  if (reply_ == Reply::unread) return pass(in, out);
  if (!run_job(reading_, [&] { return read_reply(context, in, out); })) return Pause();
  if (!last || reply_ == Reply::frames) return Continue();
  if (usage_.is_known() && !runs_in_background_) {
    meter_.end_counted_call();
  } else {
    // No token is shorter than a byte.
    meter_.end_call(runs_in_background_ || plain_reply_.has_failed() ? UINT64_MAX : reply_size_);
  }
  return Continue();
}

}  // namespace weir
