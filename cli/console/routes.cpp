#include "cli/console/routes.hpp"

#include <algorithm>

#include "audit/views/lines.hpp"
#include "base/identity.hpp"

namespace weir {
namespace {

struct PageFile {
  std::string_view name;
  std::string_view text;
};
// NOLINTNEXTLINE(modernize-avoid-c-arrays): the build counts them.
constexpr PageFile kPageFiles[] = {
#include "console_page.inc"
};

std::string_view type_of(std::string_view file) {
  if (file.ends_with(".js")) return "text/javascript; charset=utf-8";
  if (file.ends_with(".svg")) return "image/svg+xml";
  return file.ends_with(".css") ? "text/css; charset=utf-8" : "text/html; charset=utf-8";
}

std::string parameter(std::string_view query, std::string_view name) {
  for (std::string_view value : split(query, '&')) {
    if (take_until(value, '=') == name)
      return percent_decoded(replaced_everywhere(value, "+", " "));
  }
  return {};
}

ConsoleReply as_json(const View& view, unsigned status = 200) {
  return {status, "application/json", json_text_of(view)};
}

void make_printable(View& view) {
  if (view.is_string()) view = printable(view.get<std::string>());
  if (view.is_structured()) std::ranges::for_each(view, make_printable);
}

View view_of_sandbox(const std::string& key, const LogWindow::Traffic& traffic) {
  return {{"key", key},
          {"name", traffic.name},
          {"image", traffic.image},
          {"user", traffic.user},
          {"state", traffic.ending.empty() ? "seen" : "ended"},
          {"detail", traffic.ending},
          {"report_only", traffic.only_reports},
          {"allowed", traffic.allowed},
          {"refused", traffic.refused},
          {"alerts", traffic.alerts},
          {"sent", size_in_words(traffic.bytes_out)},
          {"received", size_in_words(traffic.bytes_in)},
          {"budgets", View::array()}};
}

View view_of_sandbox(const SandboxStatus& sandbox, const LogWindow::Traffic& traffic,
                     bool has_lease) {
  View view = view_of_sandbox(sandbox.id, traffic);
  const char* state = has_lease ? "running" : "no network";
  view.update({{"name", sandbox.name},
               {"image", sandbox.image},
               {"state", sandbox.is_quarantined ? "quarantined" : state},
               {"detail", has_lease ? "started " + span_in_words(sandbox.seconds) + " ago"
                                    : sandbox.complaint}});
  if (!sandbox.user.empty()) view["user"] = sandbox.user;
  for (const BudgetStatus& budget : sandbox.budgets) view["budgets"].push_back(view_of(budget));
  return view;
}

ControlReply carry_out(Gateways& gateways, std::string_view action, std::string_view query) {
  const std::string id = parameter(query, "id");
  if (action == "quarantine") return quarantine_sandbox(gateways, id, "from the console").reply;
  if (action == "release") return release_sandbox(gateways, id);
  if (action == "reject")
    return answer_question(gateways, {.kind = ControlRequest::Kind::reject, .question = id});
  if (action != "approve") throw InputError("there is no such action");
  const std::string length = parameter(query, "for");
  const bool is_timed = length != "once" && length != "life";
  return answer_question(gateways,
                         {.kind = ControlRequest::Kind::approve,
                          .seconds = is_timed ? parse_flag("for", length, parse_duration) : 0,
                          .question = id,
                          .once = length == "once",
                          .any_path = length != "once" && parameter(query, "paths") == "any"});
}

}  // namespace

View ConsoleRoutes::state() const {
  const GatewayWatch::Sight sight =
      gateways_ != nullptr ? gateways_->latest() : GatewayWatch::Sight();
  View state = {{"read_only", gateways_ == nullptr}, {"machine", machine_name()},
                {"problem", sight.problem},          {"records", log_.count()},
                {"sandboxes", View::array()},        {"questions", View::array()}};
  std::map<std::string, LogWindow::Traffic> traffic = log_.traffic();
  for (const auto* running : {&sight.listed.sandboxes, &sight.listed.without_lease}) {
    for (const SandboxStatus& sandbox : *running) {
      state["sandboxes"].push_back(
          view_of_sandbox(sandbox, traffic[sandbox.id], running == &sight.listed.sandboxes));
      traffic.erase(sandbox.id);
    }
  }
  std::vector<std::pair<std::string, LogWindow::Traffic>> others(traffic.begin(), traffic.end());
  std::ranges::sort(others, std::greater(), [](const auto& each) { return each.second.last_row; });
  constexpr size_t kMaxOthers = 100;
  others.resize(std::min(others.size(), kMaxOthers));
  for (const auto& [key, its] : others) state["sandboxes"].push_back(view_of_sandbox(key, its));
  for (const PendingQuestion& question : questions_in(sight.listed.sandboxes))
    state["questions"].push_back(view_of(question));
  make_printable(state);
  return state;
}

ConsoleReply ConsoleRoutes::get(std::string_view target) const {
  const std::string_view path = take_until(target, '?');
  if (path == "state") return as_json(state());
  if (path == "records") {
    return as_json(
        log_.rows({parameter(target, "list"), parameter(target, "sandbox"),
                   parameter(target, "text"), parse_decimal(parameter(target, "after")).value_or(0),
                   parse_decimal(parameter(target, "before")).value_or(UINT64_MAX)}));
  }
  const auto* file =
      std::ranges::find(kPageFiles, path.empty() ? "index.html" : path, &PageFile::name);
  if (file == std::end(kPageFiles)) return {.status = 404, .body = "there is no such page\n"};
  return {200, type_of(file->name), std::string(file->text)};
}

ConsoleReply ConsoleRoutes::post(std::string_view target) const {
  if (gateways_ == nullptr) return as_json({{"error", "this console only reads a log"}}, 403);
  const std::string_view action = take_until(target, '?');
  const ControlReply reply =
      gateways_->act([&](Gateways& gateways) { return carry_out(gateways, action, target); });
  View view = {{"outcome", reply.outcome}, {"caveat", reply.caveat}, {"error", reply.error}};
  make_printable(view);
  return as_json(view, reply.error.empty() ? 200 : 409);
}

}  // namespace weir
