#include "policy/bodies/usage.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace weir {
namespace {

// Counts in different slots add up. Each is cumulative within a stream.
enum Slot : uint8_t { prompt, cache_written, cache_read, of_tools, answer, thoughts, total };

constexpr auto kCounts = std::to_array<std::pair<std::string_view, Slot>>({
    {"input_tokens", prompt},
    {"prompt_tokens", prompt},
    {"promptTokenCount", prompt},
    {"cache_creation_input_tokens", cache_written},
    {"cache_read_input_tokens", cache_read},
    {"toolUsePromptTokenCount", of_tools},
    {"output_tokens", answer},
    {"completion_tokens", answer},
    {"candidatesTokenCount", answer},
    {"thoughtsTokenCount", thoughts},
    {"total_tokens", total},
    {"totalTokenCount", total},
});

}  // namespace

// Only these places are the provider's own. Deeper ones can hold what the model was told to write.
void TokenUsage::take(const JsonOutline::Value& value) {
  std::span<const std::string> path = value.path;
  if (!path.empty() && path[0].empty()) path = path.subspan(1);
  if (path.size() == 1 && path[0] == "type" && value.raw == "error") is_error_ = true;
  const bool is_a_start = !path.empty() && path[0] == "message";
  if (is_a_start || (!path.empty() && path[0] == "response")) path = path.subspan(1);
  if (path.size() == 3 && path[0] == "candidates" && path[2] == "finishReason") is_last_ = true;
  if (path.empty() || (path[0] != "usage" && path[0] != "usageMetadata")) return;
  if (path.size() == 1 && path[0] == "usage" && value.first == '{' && !is_a_start) is_last_ = true;
  if (path.size() != 2) return;
  const auto* count =
      std::ranges::find(kCounts, path[1], [](const auto& each) { return each.first; });
  const auto number = parse_decimal(value.raw);
  if (count == kCounts.end() || !number) return;
  counts_.at(count->second) =
      std::max(counts_.at(count->second), std::min<uint64_t>(*number, UINT32_MAX));
  is_known_ = true;
}

uint64_t TokenUsage::input() const {
  return counts_[prompt] + counts_[cache_written] + counts_[cache_read] + counts_[of_tools];
}

uint64_t TokenUsage::output() const {
  return std::max(counts_[answer] + counts_[thoughts],
                  counts_[total] - std::min(counts_[total], input()));
}

}  // namespace weir
