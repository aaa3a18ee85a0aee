#include "proxy/filters/credential_syntax.hpp"

#include <algorithm>
#include <array>

#include "base/base64.hpp"
#include "base/text.hpp"
#include "policy/query.hpp"
#include "proxy/forwarding.hpp"
#include "scan/detectors.hpp"

namespace weir {
namespace {

constexpr auto kUsualHeaders = std::to_array<std::string_view>(
    {"authorization", "x-api-key", "api-key", "apikey", "x-goog-api-key", "private-token",
     "job-token", "deploy-token", "x-auth-token", "x-auth-key", "x-nuget-apikey", "x-vault-token",
     "x-consul-token", "x-jfrog-art-api", "ocp-apim-subscription-key", "x-functions-key",
     "dd-api-key", "circle-token"});
constexpr auto kOtherEndings = std::to_array<std::string_view>(
    {"authorization", "api-key", "apikey", "api-token", "auth-token", "access-token", "access-key",
     "security-token", "session-token", "x-token", "-auth", "-secret", "-password"});
constexpr auto kParameters = std::to_array<std::string_view>({"access_token",
                                                              "refresh_token",
                                                              "token",
                                                              "key",
                                                              "api_key",
                                                              "apikey",
                                                              "api-key",
                                                              "x-api-key",
                                                              "private_token",
                                                              "job_token",
                                                              "auth",
                                                              "auth_token",
                                                              "authorization",
                                                              "oauth_token",
                                                              "client_secret",
                                                              "password",
                                                              "subscription-key",
                                                              "assertion",
                                                              "client_assertion",
                                                              "subject_token",
                                                              "device_code",
                                                              "X-Amz-Credential",
                                                              "X-Goog-Credential",
                                                              "AWSAccessKeyId"});

// The length of the short word of letters that starts the text and ends in `mark`; else 0.
size_t label_size(std::string_view text, char mark) {
  constexpr size_t kMaxLabelLength = 16;
  const size_t end = text.find(mark);
  const bool is_label =
      end > 0 && end <= kMaxLabelLength && end + 1 < text.size() && text[end + 1] != mark &&
      std::ranges::all_of(text.substr(0, end), [](char c) { return is_letter(c) || c == '-'; });
  return is_label ? end + 1 : 0;
}

}  // namespace

bool is_usual_credential_header(std::string_view name) {
  return std::ranges::any_of(kUsualHeaders,
                             [&](auto usual) { return equals_ignoring_case(name, usual); });
}

bool is_credential_header(std::string_view name) {
  const char last = name.empty() ? '\0' : to_lower(name.back());
  const auto ends_in = [&](std::string_view ending) {
    return ending.back() == last && name.size() >= ending.size() &&
           is_named(name.substr(name.size() - ending.size()), ending);
  };
  return std::ranges::any_of(kUsualHeaders, ends_in) || std::ranges::any_of(kOtherEndings, ends_in);
}

bool may_be_credential(std::string_view value) {
  // A file's name, or words with slashes or spaces between them.
  static const std::string kWord = "(?:[A-Za-z._-]{1,16}[0-9]{0,4}|[0-9]{1,10})";
  static const Pattern kPlain(R"([^#\x00-\x1f]*\.[a-z][a-z0-9]{1,4}|/?(?:)" + kWord + "[/ ])+" +
                              kWord + "?");
  return value.size() >= kMinSecretLength && !kPlain.matches_whole(value);
}

std::vector<QueryValue> credential_parameters(std::string_view query) {
  std::vector<QueryValue> found = values_of_each(kParameters, query);
  std::erase_if(found, [](const QueryValue& each) {
    // These names have other uses too.
    const bool is_ambiguous = each.name == "key" || each.name == "token" || each.name == "auth";
    return is_ambiguous ? !may_be_credential(each.value) : each.value.empty();
  });
  return found;
}

Credential Credential::parse(std::string_view value) {
  const size_t scheme = label_size(value, ' ');
  std::string_view token = trim(value.substr(scheme));
  if (equals_ignoring_case(value.substr(0, scheme), "basic ")) {
    const auto pair = from_base64(token);
    if (const size_t colon = pair ? pair->find(':') : std::string::npos;
        colon != std::string::npos) {
      return {std::string(value.substr(0, scheme)),
              pair->substr(colon + 1),
              {},
              pair->substr(0, colon)};
    }
  }
  // As in: Token token="abc"
  token.remove_prefix(label_size(token, '='));
  const bool quoted = token.size() > 2 && token.starts_with('"') && token.ends_with('"');
  if (quoted) token = token.substr(1, token.size() - 2);
  return {{value.begin(), token.begin()}, std::string(token), quoted ? "\"" : "", std::nullopt};
}

std::string Credential::spelled() const { return user ? to_base64(*user + ":" + token) : token; }

}  // namespace weir
