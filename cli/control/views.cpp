#include "cli/control/views.hpp"

#include "audit/views/lines.hpp"

namespace weir {

View view_of(const PendingQuestion& question) {
  return {{"id", question.id},
          {"sandbox", question.sandbox},
          {"host", question.host},
          {"rule", question.rule},
          {"request", question.request},
          {"warnings", question.warnings},
          {"any_path_rule", question.wider_rule.empty() ? View() : View(question.wider_rule)},
          {"may_be_once", question.may_be_once},
          {"asked_at", time_text(question.asked_at)},
          {"count", question.count},
          {"waiting", question.waiting}};
}

View view_of(const BudgetStatus& budget) {
  return {
      {"key", budget.key},       {"place", budget.place},
      {"amount", budget.amount}, {"seconds", budget.seconds == 0 ? View() : View(budget.seconds)},
      {"used", budget.used},     {"text", usage_in_words(budget)}};
}

std::string json_text_of(const View& view) {
  return view.dump(-1, ' ', true, View::error_handler_t::replace);
}

std::string usage_in_words(const BudgetStatus& budget) {
  const Budget all{budget.amount, static_cast<uint32_t>(budget.seconds)};
  return budget.key == "upload_budget" ? size_in_words(budget.used) + " of " + all.size_text()
                                       : std::to_string(budget.used) + " of " + all.count_text();
}

std::string span_in_words(uint64_t seconds) {
  if (seconds < 120) return std::to_string(seconds) + "s";
  return seconds < 7200 ? std::to_string(seconds / 60) + "m" : std::to_string(seconds / 3600) + "h";
}

}  // namespace weir
