#include "proxy/filters/host_secrets.hpp"

#include <algorithm>

#include "base/digest.hpp"
#include "policy/query.hpp"
#include "proxy/filters/sigv4.hpp"
#include "proxy/forwarding.hpp"

namespace weir {
namespace {

constexpr std::string_view kSigningAdvice =
    "a signature cannot be swapped, but with sign: aws-sigv4 on the secret weir signs the request "
    "again";

// Some servers take a key from the user name as well, and ignore the password.
bool looks_like_a_key(std::string_view user, const DetectorSet& detector_set) {
  constexpr size_t kMaxUserLength = 64;
  constexpr size_t kMaxWordLength = 24;
  constexpr ByteSet kAlphanumeric{kUpperLetters, kLowerLetters, kDecimalDigits};
  std::string copy(user);
  return user.size() > kMaxUserLength || detector_set.redact(copy) ||
         RunFinder(kAlphanumeric, user, kMaxWordLength).next(0) < user.size();
}

}  // namespace

HostSecrets::HostSecrets(const RequestContext& context, const Addressing& addressing)
    : context_(&context), secure_(addressing.secure) {
  for (const Secret& secret : context.policy().secrets()) {
    if (secret.is_for(addressing.destination.host, addressing.destination.port))
      secrets_.push_back(&secret);
  }
}

bool HostSecrets::carries_credentials(std::string_view field_name) const {
  const auto names_it = [&](const Secret* secret) {
    return is_named(field_name, secret->header) || equals_ignoring_case(field_name, secret->header);
  };
  return is_credential_header(field_name) || std::ranges::any_of(secrets_, names_it);
}

bool HostSecrets::is_the_way_of(const KnownSecret& secret, std::string_view field_name) const {
  const auto own = std::ranges::find(secrets_, &secret);
  if (!secure_ || own == secrets_.end() || !(*own)->goes_in_header) return false;
  const std::string& header = (*own)->header;
  return header.empty() ? is_usual_credential_header(field_name)
                        : equals_ignoring_case(field_name, header);
}

const Secret* HostSecrets::signing_part(std::string_view variable) const {
  const auto found = std::ranges::find_if(
      secrets_, [&](const Secret* secret) { return secret->signs && secret->name == variable; });
  return found == secrets_.end() ? nullptr : *found;
}

void HostSecrets::remember(std::string_view text) const {
  const Client& client = context_->client();
  for (const Secret* secret : secrets_)
    client.accounts().note_issued(client.party(), to_hex(keyed_digest(secret->name, text)));
}

bool HostSecrets::remembers(std::string_view text) const {
  const Client& client = context_->client();
  return std::ranges::any_of(secrets_, [&](const Secret* secret) {
    return client.accounts().was_issued(client.party(), to_hex(keyed_digest(secret->name, text)));
  });
}

bool HostSecrets::is_ours(std::string_view token) const {
  const auto is_its = [&](const Secret* secret) {
    return token == secret->placeholder || (!token.empty() && token == secret->value);
  };
  // What else is remembered has a line end in it.
  return std::ranges::any_of(secrets_, is_its) ||
         (token.find('\n') == std::string_view::npos && remembers(token));
}

bool HostSecrets::is_ours(const Credential& credential) const {
  const std::string& token = credential.token;
  if (!credential.user) return token.empty() || is_ours(token);
  if (is_ours(*credential.user)) {
    // What servers ask for where the user name is the key.
    return token.size() <= 1 || token == "x-oauth-basic" || token == "api_token" || is_ours(token);
  }
  return is_ours(token) && !looks_like_a_key(*credential.user, context_->policy().detector_set());
}

std::vector<QueryValue> HostSecrets::parameters_in(std::string_view query) const {
  std::vector<QueryValue> found = credential_parameters(query);
  for (const Secret* secret : secrets_) {
    for (const SecretPlace& place : secret->other_places) {
      if (place.kind != SecretPlace::Kind::query) continue;
      for (std::string& value : values_in_some_reading(place.name, query)) {
        if (may_be_credential(value)) found.push_back({place.name, std::move(value)});
      }
    }
  }
  return found;
}

std::optional<HostSecrets::Foreign> HostSecrets::find_foreign_in_fields(
    const RequestHead& head) const {
  for (const auto [name, value] : head.fields) {
    // Browsers cannot set a header on a WebSocket, so some APIs take a key from this one.
    const bool in_protocol = is_named(name, "sec-websocket-protocol") &&
                             to_lower(value).find("api-key.") != std::string::npos;
    if (!in_protocol && !carries_credentials(name)) continue;
    const Credential credential = Credential::parse(value);
    const auto signature = AwsSignature::in_header(value);
    const Secret* key_id = signing_part(kAwsKeyIdVariable);
    if (signature && key_id != nullptr ? signature->key_id == key_id->placeholder
                                       : is_ours(credential))
      continue;
    Foreign foreign{header_place(name, context_->policy().detector_set()), credential.token};
    if (signature) foreign.value = signature->key_id;
    if (signature && key_id == nullptr) foreign.advice = kSigningAdvice;
    return foreign;
  }
  return std::nullopt;
}

std::optional<HostSecrets::Foreign> HostSecrets::find_foreign(const RequestHead& head) const {
  if (auto foreign = find_foreign_in_fields(head)) return foreign;
  std::string_view query = head.target;
  const std::string_view path = take_until(query, '?');
  const bool signs = signing_part(kAwsKeyIdVariable) != nullptr;
  for (QueryValue& parameter : parameters_in(query)) {
    const bool is_scope = parameter.name == "X-Amz-Credential";
    if (is_ours(is_scope && signs ? parameter.value.substr(0, parameter.value.find('/'))
                                  : parameter.value))
      continue;
    return Foreign{"query", std::move(parameter.value), is_scope && !signs ? kSigningAdvice : ""};
  }
  return find_foreign_in_path(path);
}

std::optional<HostSecrets::Foreign> HostSecrets::find_foreign_in_path(std::string_view path) const {
  for (const Secret* secret : secrets_) {
    for (const SecretPlace& place : secret->other_places) {
      for (const PathReading& reading :
           place.pattern ? read_path(path) : std::vector<PathReading>()) {
        if (!place.pattern->matches(reading)) continue;
        const std::string segment = percent_decoded(reading.segments.at(place.segment));
        const std::string value =
            segment.substr(std::min(segment.size(), place.before.size()),
                           segment.size() - place.before.size() - place.after.size());
        if (is_foreign(value)) return Foreign{"path", value};
      }
    }
  }
  return std::nullopt;
}

}  // namespace weir
