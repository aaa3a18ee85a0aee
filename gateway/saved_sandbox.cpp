#include "gateway/saved_sandbox.hpp"

#include <fstream>

#include "base/files.hpp"
#include "clients/relays.hpp"

namespace weir {
namespace {

[[noreturn]] void report_damage(const std::string& what, const std::filesystem::path& file,
                                const std::string& how) {
  throw std::runtime_error(what + " (" + file.string() + ") " + how + "; start the sandbox anew");
}

// Without a last line that a full disk cut short, since what that stood for was not granted.
std::string whole_lines(const std::string& what, const std::filesystem::path& file) {
  std::string text = std::filesystem::exists(file) ? read_file(file) : "";
  if (text.find('\0') != std::string::npos)
    report_damage(what, file, "is damaged: it holds zero bytes");
  text.resize(text.rfind('\n') + 1);
  return text;
}

}  // namespace

std::optional<PolicySource> SavedSandbox::changed_rules() const {
  if (!std::filesystem::exists(path("rules"))) return std::nullopt;
  const std::string text = read_file(path("rules"));
  try {
    return decode_source(text);
  } catch (const std::runtime_error&) {
    report_damage("the file of its changed rules", path("rules"), "is damaged");
  }
}

void SavedSandbox::save_rules(const PolicySource& source) const {
  replace_file(path("rules"), encode(source), 0600);
}

// An empty file, which a full disk still has room for.
void SavedSandbox::save_quarantine(bool holds) const {
  if (holds) {
    replace_file(path("quarantined"), "", 0600);
  } else {
    std::filesystem::remove(path("quarantined"));
  }
}

void SavedSandbox::resume_accounts(Accounts& accounts, const IpAddress& address) const {
  const std::string what = "its budget journal";
  const std::filesystem::path file = path("spent");
  if (!std::filesystem::exists(file) && std::filesystem::exists(path("names")))
    report_damage(what, file, "is missing");
  const std::string earlier = whole_lines(what, file);
  // A journal of 0.1.0 has no heading, so this file says that one must be there.
  const bool has_heading = std::filesystem::exists(path("headed"));
  if (has_heading && !earlier.starts_with(Accounts::kJournalHeading))
    report_damage(what, file, "is damaged: its first line is missing");
  if (!accounts.replay(earlier, address))
    report_damage(what, file, "is damaged: a line cannot be read");
  if (!accounts.keep_journal(file, address))
    throw std::runtime_error("cannot write " + what + " (" + file.string() + ")");
  if (!has_heading) replace_file(path("headed"), "", 0600);
}

std::unique_ptr<SyntheticAddresses> SavedSandbox::resume_addresses(const Network& range) const {
  const std::string what = "its names journal";
  const std::filesystem::path file = path("names");
  const std::string text = whole_lines(what, file);
  std::vector<Host> earlier;
  for (std::string_view rest = text; !rest.empty();) {
    auto name = Host::parse_name(take_until(rest, '\n'));
    if (!name) report_damage(what, file, "is damaged: a line is not a name");
    earlier.push_back(std::move(*name));
  }
  auto journal = std::make_shared<std::ofstream>(file, std::ios::app);
  std::filesystem::resize_file(file, text.size());
  return std::make_unique<SyntheticAddresses>(range, earlier, [journal](const Host& name) {
    return (*journal << name.text() << '\n').flush().good();
  });
}

void SavedSandbox::remove() const {
  std::error_code already_gone;
  for (const char* what : {"names", "headed", "rules", "spent", "quarantined"})
    std::filesystem::remove(path(what), already_gone);
  for (const auto& file : std::filesystem::directory_iterator(folder_, already_gone)) {
    if (file.path().filename().string().starts_with(relay_socket_prefix(id_)))
      std::filesystem::remove(file, already_gone);
  }
}

}  // namespace weir
