#include "certs/signing_key.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/digest.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace weir {
namespace {

constexpr size_t kKeyBytes = 32;

// Random bytes may hold a zero, but not eight in a row, nor with nothing but text around it.
bool is_zeroed(std::string_view key) {
  constexpr size_t kTooManyZeros = 8;
  if (key.find('\0') == std::string_view::npos) return false;
  const auto is_text_or_zero = [](char c) {
    return c == '\0' || c == '\n' || c == '\r' || (c >= ' ' && c <= '~');
  };
  return key.find(std::string(kTooManyZeros, '\0')) != std::string_view::npos ||
         std::ranges::all_of(key, is_text_or_zero);
}

void make_signing_key(const std::filesystem::path& path) {
  // Linked into place, so that of two who start together, both get the first one's.
  const std::string aside = path.string() + "." + std::to_string(::getpid());
  replace_file(aside, random_hex(kKeyBytes) + "\n", 0600);
  std::error_code another_was_first;
  std::filesystem::create_hard_link(aside, path, another_was_first);
  std::filesystem::remove(aside);
}

}  // namespace

std::string read_signing_key(const std::filesystem::path& path) {
  if (std::error_code unknown; !std::filesystem::exists(path, unknown) && !unknown) {
    throw InputError("the signing key " + quote(path.string()) +
                     " is missing; restore it, or name a copy with --key");
  }
  const std::string key(trim(read_file(path, 1)));
  const std::string remedy = "; restore it, or move it aside together with the log";
  if (is_zeroed(key)) {
    throw InputError("the signing key " + quote(path.string()) +
                     " is damaged: all or part of it is zero bytes" + remedy);
  }
  if (key.size() < 2 * kKeyBytes) {
    throw InputError(quote(path.string()) + " is not a signing key: it has under 64 bytes" +
                     remedy);
  }
  return key;
}

std::string open_signing_key(const std::filesystem::path& path, const std::string& log,
                             const SignedLogTest& is_signed) {
  if (!std::filesystem::exists(path) && !is_signed(log)) make_signing_key(path);
  // Looked for again, since a gateway that started with us may have just made both key and log.
  if (!std::filesystem::exists(path)) {
    throw InputError("the signing key " + quote(path.string()) + " is missing, and the log " +
                     quote(log) +
                     " already has signed records; if no other weir is writing it, restore the "
                     "key, or move the log aside, with "
                     "its rotated files, to start a new one");
  }
  return read_signing_key(path);
}

}  // namespace weir
