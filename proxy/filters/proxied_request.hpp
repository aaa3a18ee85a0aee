#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "proxy/addressing.hpp"
#include "proxy/filters/filter.hpp"
#include "proxy/filters/host_secrets.hpp"

namespace weir {

class CacheFilter;
class CleanFields;

// A refusal as one protocol's clients expect it.
struct ErrorForm {
  unsigned status;  // 0 for the refusal's own
  std::string_view type;
  std::string body;
};

inline constexpr std::string_view kUpgradeRemark =
    "the request asks for an upgrade other than WebSocket, which weir cannot read and took out; "
    "protocol: tcp on the rule lets it through, unjudged";

// What the filters of one HTTP request share, beside its RequestContext.
struct ProxiedRequest {
  // Rewrites the head as it would be forwarded, so that this is what the filters judge. The head
  // must outlive it.
  ProxiedRequest(RequestHead& sent, Addressing to, std::optional<Refusal> of_its_connection);
  ProxiedRequest(const ProxiedRequest&) = delete;
  ProxiedRequest& operator=(const ProxiedRequest&) = delete;
  ~ProxiedRequest() = default;

  // Whether it leaves with a secret's value, or a signature made with one.
  bool has_secret() const { return !swapped.empty() || !signature.empty(); }
  // For a response which shows that the request needed an upgrade that it did not get.
  std::optional<Fault> upgrade_fault(const ResponseHead& response) const;

  RequestHead& head;
  const Addressing addressing;
  Request facts;  // what rules match
  // Decided before the rules were asked, as for a Host that disagrees. Theirs comes first.
  std::optional<Refusal> refusal;
  // Over HTTP/2 a head does not say whether a body follows.
  bool body_may_be_empty = false;
  bool is_refused = false;  // by the rules; only the scans still run
  bool lost_its_upgrade = false;
  CleanFields* clean_fields = nullptr;  // of its connection

  HostSecrets secrets;
  // What weir put in the request, each with what the client had there.
  std::vector<Replacement> swapped;
  bool has_secret_in_url = false;
  std::string signature;  // weir's own, which the client must not learn

  // While a head hook is called again after a pause for the body.
  std::optional<std::string_view> whole_body;
  bool has_trailers = false;
  // Set at the head, by a filter that judges the body as it comes. Nothing is then sent until all
  // of the body has passed.
  std::optional<Pause> hold;
  bool was_sent = false;
  CacheFilter* cache = nullptr;  // set if the package cache may answer it
  // Set by a filter that knows the request's protocol. It is given the refusal in one line.
  std::function<std::optional<ErrorForm>(std::string_view)> error_form;
  // Ends a Pause::Until::resumed. It only queues the call.
  std::function<void()> resume;
  // Set at the response's head, by a filter that may change it until it gives some of the body.
  bool holds_response_head = false;

  // Starts a request of weir's own, which counts as the sandbox's. The filter gets its decoded
  // response. The status is 0 if none came whole. To drop the result abandons it.
  std::function<std::shared_ptr<void>(RequestHead, std::shared_ptr<Filter>,
                                      std::function<void(unsigned status)>)>
      fetch;
  Filter* reader = nullptr;  // that filter, in such a request
};

}  // namespace weir
