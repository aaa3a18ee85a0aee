// Prints each finding in the files named on standard input, one a line.

#include <iostream>
#include <set>

#include "base/files.hpp"
#include "policy/loading/load.hpp"
#include "scan/body_scanner.hpp"

namespace weir {
namespace {

// Why it could not all be read; empty if it could.
std::string send(const Policy& policy, std::string_view body, const OnMatch& report) {
  BodyScanner body_scanner(policy.detector_set().detectors(), report,
                           MessageFraming::Kind::whole_body, std::vector<Coding>());
  std::string out;
  constexpr size_t kRead = 65536;
  for (size_t at = 0; at < body.size(); at += kRead, out.clear())
    body_scanner.feed(body.substr(at, kRead), out).run_to_end();
  body_scanner.end(out).run_to_end();
  if (body_scanner.error() != ScanError::none) return "refused\t";
  const std::string& closed = body_scanner.closed_archive();
  return closed.empty() ? "" : "unreadable\t" + closed;
}

void search_files() {
  const auto policy = load_policy({});
  size_t files = 0;
  size_t bytes = 0;
  for (std::string path; std::getline(std::cin, path); ++files) {
    const std::string body = read_file(path);
    bytes += body.size();
    std::set<std::string> seen;
    const std::string error = send(*policy, body, [&](const Match& match) {
      if (!seen.emplace(match.value).second) return;
      std::cout << match.detector.name << '\t' << match.encoding << '\t' << path << '\n';
    });
    if (!error.empty()) std::cout << error << '\t' << path << '\n';
  }
  std::cout << files << " files, " << bytes / 1'000'000 << " MB\n";
}

}  // namespace
}  // namespace weir

int main() try {
  weir::search_files();
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
