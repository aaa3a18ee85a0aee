#include "cli/serving/policy_watch.hpp"

#include <sys/stat.h>

#include <filesystem>
#include <utility>

#include "base/text.hpp"
#include "policy/loading/secrets.hpp"

namespace weir {
namespace {

std::string stamp_of(const std::string& file) {
  struct stat status{};
  if (::stat(file.c_str(), &status) != 0) return "missing\n";
  return std::to_string(status.st_ino) + " " + std::to_string(status.st_size) + " " +
         std::to_string(status.st_ctim.tv_sec) + "." + std::to_string(status.st_ctim.tv_nsec) +
         "\n";
}

}  // namespace

void PolicyWatch::follow(const std::vector<PolicySource>& sources) {
  std::vector<std::string> files;
  for (const PolicySource& source : sources) {
    for (const auto& [name, file] : source.includes)
      files.push_back(std::filesystem::path(source.folder) / name);
    for (const auto& [from, value] : source.secret_values) {
      if (const auto file = file_of_secret(from, source.folder)) files.push_back(*file);
    }
  }
  follow_files(std::move(files));
}

void PolicyWatch::follow_files(std::vector<std::string> files) {
  for (const std::string& file : files) {
    if (std::error_code gone; std::filesystem::is_other(file, gone))
      throw InputError("--watch: " + quote(file) + " is not a plain file");
  }
  files_ = std::move(files);
}

bool PolicyWatch::has_news() {
  std::string stamps;
  for (const std::string& file : files_) stamps += stamp_of(file);
  const bool is_settled = std::exchange(at_last_call_, stamps) == stamps;
  if (!is_settled) return false;
  const bool retries = calls_until_retry_ == 1;
  if (calls_until_retry_ > 0) --calls_until_retry_;
  return std::exchange(at_last_news_, stamps) != stamps || retries;
}

}  // namespace weir
