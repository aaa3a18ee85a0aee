#include "proxy/filters/issued.hpp"

#include <algorithm>

#include "clients/issued_tokens.hpp"
#include "policy/query.hpp"
#include "proxy/forwarding.hpp"
#include "scan/scanner.hpp"

namespace weir {
namespace {

// Enough for a batch of Git LFS, which has a hundred objects.
constexpr size_t kMaxTokenRequest = size_t{64} * 1024;
constexpr size_t kMaxTokenReply = size_t{512} * 1024;

}  // namespace

Step IssuedTokenFilter::on_request_head(RequestContext& /*context*/, RequestHead& head) {
  if (!request_.addressing.secure) return Continue();
  const std::string_view path = request_.facts.path;
  for (const Secret* secret : request_.secrets.all()) {
    for (const TokenSource& source : secret->token_sources) {
      const auto fits = [&](const PathReading& one) {
        return source.path.matches(one) && !is_evasive(one);
      };
      if (std::ranges::all_of(read_path(path), fits))
        named_fields_.push_back(json_pointer(source.field));
    }
  }
  const bool posts = head.method == "POST";
  if (posts && media_type(head) == "application/x-www-form-urlencoded")
    grant_ = Grant::client_credentials;
  if (posts && path.ends_with("/objects/batch")) grant_ = Grant::git_lfs;
  // The second is Hugging Face's, and ends in a revision.
  if (is_token_path(path) ||
      (path.starts_with("/api/") && path.substr(0, path.rfind('/')).ends_with("/xet-read-token")))
    grant_ = Grant::token_path;
  if (!named_fields_.empty()) grant_ = Grant::named;
  if (grant_ == Grant::none) return Continue();

  // Registries give a token for public images to anyone who names a scope.
  asks_anonymously_ = grant_ == Grant::token_path && !head.has_body() &&
                      !values_in_some_reading("scope", request_.facts.query).empty();
  request_head_ = head.target;
  for (const auto [name, value] : head.fields) {
    request_head_.append(value);
    asks_anonymously_ = asks_anonymously_ && !request_.secrets.carries_credentials(name);
  }
  return Continue();
}

Step IssuedTokenFilter::on_request_body(RequestContext& /*context*/, Buffer& in, Buffer& out,
                                        bool /*last*/) {
  if (grant_ != Grant::none)
    request_body_ += in.view().substr(0, kMaxTokenRequest + 1 - request_body_.size());
  return pass(in, out);
}

bool IssuedTokenFilter::is_a_grant(const ResponseHead& head) const {
  const std::string type = media_type(head);
  if (head.status / 100 != 2 || (!type.empty() && type.find("json") == std::string::npos) ||
      request_body_.size() > kMaxTokenRequest || (!request_.has_secret() && !asks_anonymously_)) {
    return false;
  }
  const Request& facts = request_.facts;
  if (!facts.overriding_methods.empty() || !values_in_some_reading("_method", facts.query).empty())
    return false;
  if ((facts.method == "GET" || grant_ == Grant::client_credentials) &&
      (has_marks_of_storage(head) || request_.secrets.remembers(mark_of_writing()))) {
    return false;
  }
  std::vector<std::string> placeholders;
  for (const Secret* secret : request_.secrets.all()) placeholders.push_back(secret->placeholder);
  switch (grant_) {
    case Grant::client_credentials:
      return request_body_.find("grant_type=client_credentials") != std::string::npos &&
             !holds_a_login(request_body_, placeholders);
    case Grant::token_path: return !holds_a_login(request_body_, placeholders);
    case Grant::git_lfs: return type == "application/vnd.git-lfs+json";
    default: return true;
  }
}

Step IssuedTokenFilter::on_response_head(RequestContext& /*context*/, ResponseHead& head) {
  if (head.is_interim() || grant_ == Grant::none || is_a_grant(head)) return Continue();
  // What a GET finds there from now on may be what the sandbox has stored.
  if (grant_ == Grant::token_path && head.status / 100 == 2 &&
      request_body_.find('"') != std::string::npos)
    request_.secrets.remember(mark_of_writing());
  grant_ = Grant::none;
  return Continue();
}

// A client may use the token as soon as it has the last byte, which can be before the body ends.
Step IssuedTokenFilter::on_response_body(RequestContext& context, Buffer& in, Buffer& out,
                                         bool last) {
  const std::string_view data = in.view();
  if (response_body_.size() + data.size() > kMaxTokenReply) grant_ = Grant::none;
  if (grant_ != Grant::none) response_body_ += data;
  // Each try reads all of it.
  constexpr unsigned kMaxTries = 8;
  if (grant_ != Grant::none && (last || (trim(data).ends_with('}') && ++tries_ <= kMaxTries)))
    learn_tokens(context);
  return pass(in, out);
}

std::vector<std::string> IssuedTokenFilter::tokens_in_response() const {
  if (grant_ == Grant::named) return tokens_at(response_body_, named_fields_);
  if (grant_ == Grant::client_credentials) return oauth_token_in(response_body_);
  if (grant_ != Grant::git_lfs)
    return tokens_in_reply(response_body_, request_.facts.method == "POST");
  const LfsActions actions = actions_in_lfs_reply(response_body_);
  std::vector<std::string> tokens;
  tokens.reserve(actions.header_values.size());
  for (const std::string& value : actions.header_values)
    tokens.push_back(Credential::parse(value).token);
  for (std::string_view query : actions.addresses) {
    take_until(query, '?');
    for (QueryValue& parameter : credential_parameters(query))
      tokens.push_back(std::move(parameter.value));
  }
  std::ranges::sort(tokens);
  tokens.erase(std::ranges::unique(tokens).begin(), tokens.end());
  constexpr size_t kMaxTokens = 256;
  tokens.resize(std::min(tokens.size(), kMaxTokens));
  return tokens;
}

void IssuedTokenFilter::learn_tokens(const RequestContext& context) {
  const std::string sent =
      request_head_ + request_body_ + percent_decoded(request_head_ + request_body_);
  const bool may_be_stored = grant_ == Grant::token_path && request_.facts.method != "POST";
  for (const std::string& token : tokens_in_response()) {
    // What the request held was only echoed, and a GET may have fetched a stored key.
    bool is_new = sent.find(token) == std::string::npos && token.find('\n') == std::string::npos;
    if (may_be_stored)
      scan_text(context.policy().detector_set().detectors(), token,
                [&](const Match&) { is_new = false; });
    if (is_new) request_.secrets.remember(token);
    grant_ = Grant::none;
  }
}

}  // namespace weir
