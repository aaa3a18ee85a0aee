#include "cli/notifier.hpp"

#include "base/diagnostics.hpp"
#include "base/fd.hpp"
#include "base/process.hpp"

namespace weir {
namespace {

std::string notice_in_words(const std::string& sandbox, const Notice& notice) {
  switch (notice.kind) {
    case Notice::Kind::asked:
      return sandbox + " asks for " + notice.question.request + "; answer with weir approve " +
             notice.question.id;
    case Notice::Kind::quarantined:
      return sandbox + " is in quarantine (" + notice.cause + "); weir release " + sandbox +
             " undoes that";
    case Notice::Kind::released: break;
  }
  return sandbox + " is released from quarantine";
}

}  // namespace

// What the sandbox chose is only ever the value of a variable. The folder is not the project's, in
// which the agent could have left a program.
void Notifier::run_command(const std::string& sandbox, const Notice& notice,
                           const std::string& message) const {
  const PendingQuestion& question = notice.question;
  std::vector<std::string> words = {
      "/usr/bin/env",
      notice.kind == Notice::Kind::asked ? "WEIR_EVENT=question" : "WEIR_EVENT=quarantine",
      "WEIR_MESSAGE=" + message,
      "WEIR_SANDBOX=" + sandbox,
      "WEIR_ID=" + question.id,
      "WEIR_HOST=" + question.host,
      "WEIR_REQUEST=" + question.request,
      "WEIR_RULE=" + question.rule};
  for (std::string& word : words) word = printable(word);
  words.insert(words.end(), {"/bin/sh", "-c", R"(/bin/sh -c "$0" >/dev/null &)", *command_});
  try {
    output_of(std::move(words), {.errors = has_screen_ ? -1 : STDERR_FILENO, .folder = "/"},
              std::chrono::seconds(5));
  } catch (const std::runtime_error& error) {
    warn(std::string("--notify: ") + error.what());
  }
}

void Notifier::operator()(const std::string& sandbox, const Notice& notice) const {
  const std::string message = notice_in_words(sandbox, notice);
  if (!has_screen_) {
    inform(message);
  } else if (notice.kind == Notice::Kind::asked) {
    write_all(STDERR_FILENO, "\a");
  } else {
    write_all(STDERR_FILENO, "\r\nweir: " + printable(message) + "\r\n");
  }
  if (command_ && notice.kind != Notice::Kind::released) run_command(sandbox, notice, message);
}

}  // namespace weir
