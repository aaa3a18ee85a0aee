#include "gateway/fleet/roster.hpp"

#include <algorithm>
#include <map>

#include "base/digest.hpp"
#include "policy/loading/yaml_fields.hpp"

namespace weir {
namespace {

constexpr size_t kMaxEntries = 20'000;

bool is_made_of(std::string_view text, std::string_view punctuation, size_t most) {
  return !text.empty() && text.size() <= most && std::ranges::all_of(text, [&](char c) {
    return is_letter(c) || is_digit(c) || punctuation.find(c) != std::string_view::npos;
  });
}

// The text is not repeated, since it may be the token itself.
std::string read_digest(const YamlNode& node) {
  std::string digest = to_lower(text_of(node, "token_sha256"));
  if (digest.size() != 64 || std::ranges::any_of(digest, [](char c) { return hex_value(c) < 0; })) {
    throw InputError(
        "token_sha256 takes 64 hexadecimal digits, as from: printf %s \"$TOKEN\" | sha256sum");
  }
  if (digest == sha256_hex("") || digest == sha256_hex("\n"))
    throw InputError("token_sha256 is the digest of an empty token");
  return digest;
}

ClientEntry read_entry(const YamlNode& node, const std::string& file) {
  const YamlFields fields(node, {"name", "token_sha256", "networks", "service_account", "policy"});
  ClientEntry entry{.name = text_under(fields, "name"), .line = node.line};
  if (!is_made_of(entry.name, "-_.", 63))
    throw InputError("a client needs a name of up to 63 letters, digits, dots, - and _");
  for_each_item(fields, "token_sha256",
                [&](const YamlNode& item) { entry.token_digests.push_back(read_digest(item)); });
  for_each_item(fields, "networks", [&](const YamlNode& item) {
    entry.networks.push_back(Network::parse(text_of(item, "a network")));
  });
  entry.service_account = text_under(fields, "service_account");
  std::string_view account = entry.service_account;
  if (fields.find("service_account") != nullptr &&
      !(is_made_of(take_until(account, '/'), "-", 63) && is_made_of(account, "-.", 253))) {
    throw InputError("write service_account as NAMESPACE/NAME");
  }
  // A key that was left empty must not widen who is let in.
  if ((fields.find("token_sha256") != nullptr && entry.token_digests.empty()) ||
      (fields.find("networks") != nullptr && entry.networks.empty())) {
    throw InputError(entry.name + " has an empty token_sha256 or networks");
  }
  if (entry.is_known_by_address() && entry.networks.empty())
    throw InputError(entry.name + " needs token_sha256, networks or service_account");
  if (!entry.token_digests.empty() && !entry.service_account.empty())
    throw InputError(entry.name + " has both token_sha256 and service_account; give one");
  const std::string policy = text_under(fields, "policy");
  if (policy.empty()) throw InputError(entry.name + " needs policy: FILE");
  entry.policy_file = path_beside(file, policy);
  return entry;
}

Roster read_entries(const std::string& file, std::string_view bytes) {
  const YamlNode::Ref top = parse_yaml(clean_text(bytes));
  const char* const advice = "the file needs a list under clients:, which may be []";
  if (top->kind != YamlNode::Kind::map) throw LineError(top->line, advice);
  const YamlFields fields(*top, {"clients"});
  if (fields.find("clients") == nullptr) throw LineError(top->line, advice);
  Roster roster;
  std::map<std::string, size_t> lines;
  const auto claim = [&](const std::string& what, size_t line) {
    if (const auto [first, is_new] = lines.emplace(what, line); !is_new)
      throw InputError(what + " is also on line " + std::to_string(first->second));
  };
  for_each_item(fields, "clients", [&](const YamlNode& item) {
    if (roster.size() == kMaxEntries) throw InputError("there are over 20000 clients");
    const ClientEntry& entry = roster.emplace_back(read_entry(item, file));
    claim("the name " + entry.name, item.line);
    if (!entry.service_account.empty())
      claim("the service account " + entry.service_account, item.line);
    if (!entry.is_known_by_address()) return;
    for (const Network& network : entry.networks) claim("the network " + network.text(), item.line);
  });
  return roster;
}

}  // namespace

bool ClientEntry::may_call_from(const IpAddress& address) const {
  return networks.empty() ||
         std::ranges::any_of(networks, [&](const Network& each) { return each.contains(address); });
}

bool ClientEntry::admits_all_of(const ClientEntry& earlier) const {
  const auto has_all = [](const auto& now, const auto& before) {
    return std::ranges::all_of(before,
                               [&](const auto& each) { return std::ranges::count(now, each) > 0; });
  };
  return service_account == earlier.service_account &&
         token_digests.empty() == earlier.token_digests.empty() &&
         has_all(token_digests, earlier.token_digests) &&
         (networks.empty() || (!earlier.networks.empty() && has_all(networks, earlier.networks)));
}

Roster parse_roster(const std::string& file, std::string_view bytes) {
  try {
    return read_entries(file, bytes);
  } catch (const LineError& error) {
    throw InputError(printable(place_in(file, error.line())) + ": " + error.what());
  }
}

}  // namespace weir
