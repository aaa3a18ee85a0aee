#pragma once

#include "clients/token_meter.hpp"
#include "http/event_stream.hpp"
#include "policy/bodies/model_call.hpp"
#include "proxy/filters/bodies/body_rule.hpp"

namespace weir {

// Applies remote_tools:, models: and token_budget: to a model's calls, and reads their usage from
// the replies, which it neither holds back nor changes.
class ModelFilter final : public JsonRuleFilter {
 public:
  // Some of the rules are for a model.
  ModelFilter(RequestContext& context, ProxiedRequest& request, const RuleList& rules);
  ~ModelFilter() override;

  std::string_view name() const override { return "model"; }
  Step on_response_head(RequestContext& context, ResponseHead& head) override;
  Step on_response_body(RequestContext& context, Buffer& in, Buffer& out, bool last) override;

 private:
  Job judge_json(RequestContext& context, const JsonNode& body) override;
  void give_up(RequestContext& context, std::string_view complaint, Reason reason) override;
  void judge_models(RequestContext& context, const ModelCall& call, const RuleList& rules);
  Job judge_remote_uses(RequestContext& context, const ModelCall& call, const Policy& policy,
                        const Rule& rule);
  TokenMeter::Estimate estimate_of(const ModelCall& call, size_t size) const;
  bool path_says(std::string_view patterns) const;

  Job read_reply(RequestContext& context, Buffer& in, Buffer& out);
  Job read_text(std::string_view text, CpuAllowance& cpu);
  void read_json(std::string_view piece);

  TokenMeter meter_;
  uint64_t calls_ = 0;
  bool alerts_ = false;
  bool has_remarked_ = false;
  bool runs_in_background_ = false;

  enum class Reply : uint8_t { unread, unknown, json, events, frames };
  Reply reply_ = Reply::unread;
  PlainBody plain_reply_;
  EventStream events_;
  MessageFraming frames_{MessageFraming::Kind::websocket};
  std::optional<JsonOutline> outline_;
  TokenUsage usage_;
  uint64_t reply_size_ = 0;
  Job reading_;
};

}  // namespace weir
