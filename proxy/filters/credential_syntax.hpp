#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/query.hpp"

namespace weir {

// Where requests carry credentials, and how they spell them.

// One into which a secret is put, unless the policy names another.
bool is_usual_credential_header(std::string_view name);
// Those, and any other that a server is likely to take a credential from.
bool is_credential_header(std::string_view name);

// From a query or a form, in every way that a server could read it.
std::vector<QueryValue> credential_parameters(std::string_view query);

// False for what plainly is something else, such as a word or a file's name.
bool may_be_credential(std::string_view value);

// A credential header's value, taken apart.
struct Credential {
  std::string before;  // such as "Bearer "
  std::string token;
  std::string after;
  std::optional<std::string> user;  // set for Basic, where `token` is the password

  static Credential parse(std::string_view value);
  // The token as it stands in the header.
  std::string spelled() const;
  std::string text() const { return before + spelled() + after; }
};

}  // namespace weir
