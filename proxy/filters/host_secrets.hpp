#pragma once

#include <optional>
#include <vector>

#include "clients/request_context.hpp"
#include "proxy/addressing.hpp"
#include "proxy/filters/credential_syntax.hpp"

namespace weir {

// The secrets that belong to a request's host, if any: where each is meant to go, and which
// credentials are the sandbox's own. Those are the placeholders, and tokens that the host gave it.
class HostSecrets {
 public:
  struct Foreign {
    std::string place;
    std::string value;
    std::string_view advice{};
  };

  HostSecrets() = default;
  // The context must outlive it.
  HostSecrets(const RequestContext& context, const Addressing& addressing);

  bool empty() const { return secrets_.empty(); }
  const std::vector<const Secret*>& all() const { return secrets_; }

  bool carries_credentials(std::string_view field_name) const;
  // Whether this is where the secret is meant to go.
  bool is_the_way_of(const KnownSecret& secret, std::string_view field_name) const;
  std::optional<Foreign> find_foreign(const RequestHead& head) const;
  // For what stands in a place that `in:` names.
  bool is_foreign(std::string_view value) const {
    return may_be_credential(value) && !is_ours(value);
  }
  // Of the usual names, and of those that `in:` gives.
  std::vector<QueryValue> parameters_in(std::string_view query) const;
  // The AWS variable of this name, if the host's requests are signed.
  const Secret* signing_part(std::string_view variable) const;

  // Tokens, cookies and marks that outlast the request, for this sandbox and these secrets.
  void remember(std::string_view text) const;
  bool remembers(std::string_view text) const;

 private:
  std::optional<Foreign> find_foreign_in_fields(const RequestHead& head) const;
  std::optional<Foreign> find_foreign_in_path(std::string_view path) const;
  bool is_ours(std::string_view token) const;
  bool is_ours(const Credential& credential) const;

  const RequestContext* context_ = nullptr;
  bool secure_ = false;
  std::vector<const Secret*> secrets_;
};

}  // namespace weir
