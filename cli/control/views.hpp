#pragma once

#include <nlohmann/json.hpp>

#include "clients/control.hpp"

namespace weir {

// The forms in which commands and the console show what a gateway says.

using View = nlohmann::ordered_json;

View view_of(const PendingQuestion& question);
View view_of(const BudgetStatus& budget);
// On one line, and safe for a terminal.
std::string json_text_of(const View& view);

// Such as "1.2 MiB of 64MiB/hour".
std::string usage_in_words(const BudgetStatus& budget);
// Such as 90s, 12m or 3h.
std::string span_in_words(uint64_t seconds);

}  // namespace weir
