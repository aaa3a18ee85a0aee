#include "proxy/filters/body_pipeline.hpp"

#include <algorithm>

#include "base/invariant.hpp"
#include "base/memory.hpp"

namespace weir {

void BodyPipeline::connect(std::span<Filter* const> filters) {
  invariant(stages_.empty(), "a body has one set of filters");
  stages_.reserve(filters.size());
  for (Filter* filter : filters) stages_.push_back({filter});
}

void BodyPipeline::write(std::string_view data) {
  invariant(!input_ended_ && !is_paused(), "a body grows only while it is open and not paused");
  input_.append(data);
}

void BodyPipeline::end(Fields trailers) {
  invariant(!std::exchange(input_ended_, true), "a body ends once");
  trailers_ = std::move(trailers);
}

bool BodyPipeline::is_paused() const {
  return std::ranges::any_of(stages_, [](const Stage& stage) { return stage.pause.has_value(); });
}

Step BodyPipeline::run_stage(RequestContext& context, size_t index) {
  Stage& stage = stages_[index];
  Buffer& in = index == 0 ? input_ : stages_[index - 1].out;
  const bool last = index == 0 ? input_ended_ : stages_[index - 1].is_finished;
  if (stage.is_finished || (in.empty() && !last && !stage.pause)) return Continue();

  const bool is_request = direction_ == Direction::request;
  Filter& filter = *stage.filter;
  if (!stage.body_has_passed) {
    Step step = is_request ? filter.on_request_body(context, in, stage.out, last)
                           : filter.on_response_body(context, in, stage.out, last);
    if (!last || !continues(step)) return step;
    invariant(in.empty(), "a filter takes all of a body that has ended");
    stage.body_has_passed = true;
  }
  Step step = is_request ? filter.on_request_trailers(context, trailers_)
                         : filter.on_response_trailers(context, trailers_);
  stage.is_finished = continues(step);
  return step;
}

Step BodyPipeline::run(RequestContext& context) {
  // Filters before one that is paused must wait, or they would add to its input.
  size_t first = stages_.size();
  while (first > 0 && !stages_[first - 1].pause) --first;
  if (first > 0) --first;

  for (size_t index = first; index < stages_.size(); ++index) {
    const int64_t memory = memory_of(context.client().id);
    Step step = run_stage(context, index);
    auto* pause = std::get_if<Pause>(&step);
    if (pause == nullptr && !continues(step)) return step;
    invariant(pause == nullptr || !pause->is_for_the_body(), "only a head waits for the body");
    stages_[index].pause = pause != nullptr ? std::optional(std::move(*pause)) : std::nullopt;
    // A paused filter may have grown in the meantime, on another thread.
    if (context.is_out_of_memory() && (pause != nullptr || memory_of(context.client().id) > memory))
      return context.out_of_memory();
  }
  for (size_t index = stages_.size(); index-- > first;) {
    if (stages_[index].pause) return *stages_[index].pause;
  }
  // The earlier filters are next.
  return first > 0 ? run(context) : Continue();
}

}  // namespace weir
