// weir pending, approve and reject.

#include <termios.h>

#include <iostream>
#include <set>

#include "base/diagnostics.hpp"
#include "cli/commands.hpp"
#include "cli/control/actions.hpp"
#include "cli/control/views.hpp"

namespace weir {
namespace {

using Kind = ControlRequest::Kind;

uint64_t seconds_since(int64_t time) {
  return static_cast<uint64_t>(std::max<int64_t>(unix_milliseconds() - time, 0) / 1000);
}

void print_question(const PendingQuestion& question) {
  const auto item = [](std::string_view label, const std::string& text) {
    std::cout << "  " << label << printable(text) << '\n';
  };
  std::cout << question.id << "  " << printable(question.sandbox) << " asked "
            << span_in_words(seconds_since(question.asked_at)) << " ago"
            << (question.count > 1 ? ", " + std::to_string(question.count) + " times" : "")
            << (question.waiting > 0 ? ", and waits\n"
                                     : ", and waits no longer; an answer holds for its retry\n");
  item("request  ", question.request);
  item("rule     ", question.rule);
  for (const std::string& warning : question.warnings) item("warning  ", warning);
}

std::vector<PendingQuestion> open_questions(Gateways& gateways, const std::string& sandbox) {
  auto open = questions_in(gateways.list().value_or(ControlReply()).sandboxes);
  std::erase_if(open, [&](const PendingQuestion& each) {
    return !means_sandbox(sandbox, each.sandbox, each.sandbox_id);
  });
  return open;
}

// Takes questions in turn on a terminal, and waits for more.
class Interview {
 public:
  Interview(Gateways& gateways, std::string sandbox)
      : gateways_(gateways), sandbox_(std::move(sandbox)) {}

  void run() {
    while (!has_ended_) {
      const auto open = open_questions(gateways_, sandbox_);
      const auto next =
          std::ranges::find_if(open, [&](const auto& each) { return !shown_.contains(each.id); });
      if (next == open.end()) {
        wait();
      } else {
        take(*next);
      }
    }
  }

 private:
  std::string next_line() {
    std::string unread;
    const auto line = read_line(STDIN_FILENO, unread);
    std::string word = to_lower(trim(line.value_or("q")));
    has_ended_ = word == "q";
    return word;
  }

  void wait() {
    if (!std::exchange(is_waiting_, true))
      std::cout << "Waiting for questions; q and Enter ends this.\n" << std::flush;
    if (wait_for(STDIN_FILENO, POLLIN, std::chrono::milliseconds(500))) next_line();
  }

  // Nothing if the word is no answer.
  static std::optional<ControlRequest> answer_for(const PendingQuestion& question,
                                                  const std::string& word) {
    ControlRequest answer{.kind = word == "n" ? Kind::reject : Kind::approve,
                          .question = question.id};
    answer.once = word == "o" && question.may_be_once;
    answer.any_path = word == "p" && !question.wider_rule.empty();
    if (answer.once || answer.any_path || word == "n" || word == "a") return answer;
    try {
      answer.seconds = parse_duration(word);
      return answer;
    } catch (const InputError&) {
      return std::nullopt;
    }
  }

  void take(const PendingQuestion& question) {
    is_waiting_ = false;
    shown_.insert(question.id);
    std::cout << '\n';
    print_question(question);
    // What was typed before the question stood there is no answer to it.
    ::tcflush(STDIN_FILENO, TCIFLUSH);
    while (true) {
      std::cout << "Allow it " << (question.may_be_once ? "[o]nce, " : "")
                << "for a time such as 10m, [a]lways in this sandbox, "
                << (question.wider_rule.empty() ? "" : "always on every [p]ath, ")
                << "or [n]ot; or [s]kip, [q]uit? " << std::flush;
      const std::string word = next_line();
      if (has_ended_ || word == "s") return;
      const auto answer = answer_for(question, word);
      if (!answer) continue;
      try {
        print_outcome(answer_question(gateways_, *answer));
      } catch (const InputError& error) {
        inform(error.what());
      }
      return;
    }
  }

  Gateways& gateways_;
  std::string sandbox_;
  std::set<std::string> shown_;
  bool is_waiting_ = false;
  bool has_ended_ = false;
};

int answer_each(const StateFlag& state, const std::vector<std::string>& ids,
                ControlRequest answer) {
  Gateways gateways(state.folder());
  for (const std::string& id : ids) {
    answer.question = id;
    print_outcome(answer_question(gateways, answer));
  }
  return 0;
}

}  // namespace

int pending_command(CommandLine& line) {
  bool as_json = false;
  std::string sandbox;
  line.flag("--json", as_json, "Print a line of JSON for each question");
  line.option("--sandbox", sandbox, "NAME", "Only this sandbox's");
  const StateFlag state(line);
  line.parse();
  Gateways gateways(state.folder());
  const auto open = open_questions(gateways, sandbox);
  if (open.empty() && !as_json) inform("no question is open");
  for (const PendingQuestion& question : open) {
    if (as_json) {
      std::cout << json_text_of(view_of(question)) << '\n';
    } else {
      print_question(question);
    }
  }
  return 0;
}

int approve_command(CommandLine& line) {
  std::vector<std::string> ids;
  std::optional<std::string> length;
  std::string sandbox;
  ControlRequest answer{Kind::approve};
  line.positionals("ID", ids, "from weir pending; with none, it takes the questions in turn",
                   false);
  line.option("--for", length, "TIME", "Such as 30s, 10m or 2h (default: until the sandbox ends)");
  line.flag("--once", answer.once, "Let one request pass, and grant no rule");
  line.flag("--any-path", answer.any_path, "Grant the rule without its paths");
  line.option("--sandbox", sandbox, "NAME", "With no ID, take only this sandbox's questions");
  const StateFlag state(line);
  line.parse();
  if (length) answer.seconds = parse_flag("--for", *length, parse_duration);
  if (answer.once && (length || answer.any_path))
    throw InputError("--once takes neither --for nor --any-path");
  if (!ids.empty() && !sandbox.empty()) throw InputError("an ID needs no --sandbox");
  if (!ids.empty()) return answer_each(state, ids, answer);
  if (length || answer.once || answer.any_path || ::isatty(STDIN_FILENO) == 0)
    throw InputError(
        "give the ID of a question, which weir pending lists; or, on a terminal, no ID and no "
        "answer");
  Gateways gateways(state.folder());
  Interview(gateways, sandbox).run();
  return 0;
}

int reject_command(CommandLine& line) {
  std::vector<std::string> ids;
  line.positionals("ID", ids, "from weir pending");
  const StateFlag state(line);
  line.parse();
  return answer_each(state, ids, {Kind::reject});
}

}  // namespace weir
