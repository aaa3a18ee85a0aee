#include "audit/views/lines.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace weir {
namespace {

constexpr std::string_view kRed = "1;31";
constexpr std::string_view kGreen = "32";
constexpr std::string_view kYellow = "33";
constexpr std::string_view kInverseRed = "1;7;31";
constexpr std::string_view kFaint = "2";

std::string padded(std::string_view text, size_t width) {
  std::string out = printable(text);
  out.resize(std::max(out.size(), width), ' ');
  return out;
}

std::string outcome(const Entry& entry) {
  if (entry.denied) return std::string(entry.reason);
  const std::string waived =
      entry.reason.empty() ? "" : " (would be " + std::string(entry.reason) + ")";
  if (entry.action == "finding") return "passed";
  if (entry.is_start) return "still open" + waived;
  if (!entry.error.empty()) return "failed: " + std::string(entry.message) + waived;
  if (entry.action == "dns") return std::string(entry.response_code) + waived;
  return (entry.action == "http" ? std::to_string(entry.status) + ", " : "") +
         size_in_words(entry.bytes_out) + " out, " + size_in_words(entry.bytes_in) + " in" + waived;
}

std::string inside_of(const Entry& entry) {
  std::string text = entry.is_from_cache ? "  from the cache" : "";
  for (const std::string_view part : {entry.model, entry.operation}) {
    if (!part.empty()) text.append("  ").append(part);
  }
  for (const std::string_view ref : entry.git_refs) text.append("  ").append(ref);
  if (entry.input_tokens + entry.output_tokens > 0)
    text += "  " + std::to_string(entry.input_tokens) + "+" + std::to_string(entry.output_tokens) +
            " tokens";
  return text;
}

}  // namespace

std::string size_in_words(uint64_t bytes) {
  constexpr std::array<std::string_view, 6> kUnits = {" KiB", " MiB", " GiB",
                                                      " TiB", " PiB", " EiB"};
  if (bytes < 1024) return std::to_string(bytes) + " B";
  size_t unit = 0;
  for (; bytes >= uint64_t{1024} * 1024; bytes /= 1024) ++unit;
  const uint64_t tenths = ((bytes * 10) + 512) / 1024;
  return std::to_string(tenths / 10) + "." + std::to_string(tenths % 10) +
         std::string(kUnits[unit]);
}

std::string subject_of(const Entry& entry) {
  std::string where(entry.host());
  if (entry.action == "dns") return std::string(entry.question_type) + " " + where;
  if (where.find(':') != std::string::npos) where = "[" + where + "]";
  const bool implied =
      entry.port == (entry.scheme == "https" ? 443U : 80U) && !entry.scheme.empty();
  if (entry.port != 0 && !implied) where += ":" + std::to_string(entry.port);
  if (entry.scheme.empty()) return where.empty() ? "-" : where;
  return std::string(entry.method)
      .append(" ")
      .append(entry.scheme)
      .append("://")
      .append(where)
      .append(entry.path)
      .append(entry.query.empty() ? "" : "?")
      .append(entry.query);
}

std::string event_origin(const Entry& entry) {
  return std::string(entry.image)
      .append(", started by ")
      .append(entry.user)
      .append(" on ")
      .append(entry.machine);
}

std::string event_in_words(const Entry& entry) {
  std::string text(entry.message);
  if (entry.action == "sandbox-started" && !entry.user.empty())
    text.append("; ").append(event_origin(entry));
  if (entry.action.starts_with("question-") && !entry.user.empty())
    text.append("; by ").append(entry.user);
  return text;
}

std::string outcome_of(const Entry& entry) { return outcome(entry) + inside_of(entry); }

std::string LineView::painted(std::string_view colour, const std::string& text) const {
  return coloured_ ? "\x1b[" + std::string(colour) + "m" + text + "\x1b[0m" : text;
}

std::string LineView::line(const Entry& entry) {
  constexpr size_t kUpToSeconds = 19;
  constexpr size_t kWidestSandbox = 40;
  sandbox_width_ = std::max(sandbox_width_, std::min(entry.sandbox().size(), kWidestSandbox));
  std::string line = painted(kFaint, printable(entry.timestamp.substr(0, kUpToSeconds)) + "Z") +
                     "  " +
                     padded(entry.sandbox().empty() ? "-" : entry.sandbox(), sandbox_width_) + "  ";
  if (!entry.is_traffic())
    return line + painted(kFaint, "-        " + printable(entry.action) + "  " +
                                      printable(event_in_words(entry)));

  line += entry.denied ? painted(kRed, "DENIED ")
                       : painted(entry.reason.empty() ? kGreen : kYellow, "allowed");
  line += "  " + padded(entry.action, 7) + " " + printable(subject_of(entry)) + "  " +
          printable(outcome_of(entry));
  if (!entry.is_alert) return line;
  return line + "  " + painted(kInverseRed, "ALERT") + " " + printable(entry.detector) + " in " +
         printable(entry.place);
}

}  // namespace weir
