#include "proxy/filters/packages/cache_filter.hpp"

#include <algorithm>

#include "proxy/filters/packages/digest_filter.hpp"
#include "proxy/forwarding.hpp"

namespace weir {
namespace {

// What package managers send, and a fill can do without. Any other field may be a credential.
bool is_dispensable(const Fields::Field& field) {
  static constexpr auto kNames = std::to_array<std::string_view>({"accept",
                                                                  "accept-encoding",
                                                                  "accept-language",
                                                                  "cache-control",
                                                                  "cache-store",
                                                                  "expires",
                                                                  "if-modified-since",
                                                                  "if-none-match",
                                                                  "npm-auth-type",
                                                                  "npm-command",
                                                                  "npm-in-ci",
                                                                  "npm-scope",
                                                                  "npm-session",
                                                                  "pacote-integrity",
                                                                  "pacote-pkg-id",
                                                                  "pacote-req-type",
                                                                  "pacote-version",
                                                                  "pragma",
                                                                  "referer",
                                                                  "sec-fetch-mode",
                                                                  "user-agent",
                                                                  "x-gemfile-source",
                                                                  "x-nuget-client-version",
                                                                  "x-nuget-session-id"});
  return std::ranges::find(kNames, to_lower(field.name)) != kNames.end();
}

// Maven puts new files under these names.
bool is_replaceable(const Package& package) {
  const std::string version = to_upper(package.version);
  return version.ends_with("SNAPSHOT") || version == "LATEST" || version == "RELEASE";
}

// Why a response is not a whole, lasting and public file; empty if it is one.
std::string objection_to(const ResponseHead& head) {
  const Fields& fields = head.fields;
  if (head.status != 200 || fields.find("content-range")) return "the reply is not a whole file";
  if (!head.content_length) return "the reply has no Content-Length";
  if (fields.find("content-encoding")) return "the reply has a Content-Encoding";
  if (fields.lists("vary", "*")) return "the reply has Vary: *";
  if (fields.lists("cache-control", "max-age=0")) return "the reply is marked max-age=0";
  for (const Fields::Field field : fields) {
    if (!equals_ignoring_case(field.name, "cache-control")) continue;
    for (const std::string word : {"private", "no-store", "no-cache"}) {
      if (to_lower(field.value).find(word) != std::string::npos)
        return "the reply is marked " + word;
    }
  }
  return {};
}

void note_objection(RequestContext& context, const std::string& objection) {
  context.remark("not cached: " + objection, false);
}

}  // namespace

std::string CacheFilter::objection_to_request(RequestContext& context) const {
  if (request_.facts.method != "GET" || request_.head.has_body()) return "it is not a plain GET";
  if (!request_.secrets.empty()) return "the host has a secret";
  if (!context.findings().alerts().empty()) return "the request has a finding";
  for (const Fields::Field field : request_.head.fields) {
    if (!is_dispensable(field))
      return "the request has the " + header_place(field.name, context.policy().detector_set());
  }
  if (request_.addressing.target != request_.facts.path) return "the URL has a query";
  if (context.way() == RequestContext::Way::host_service) return "the registry is on the host";
  return is_replaceable(wanted_.package) ? "that version can be replaced" : "";
}

Step CacheFilter::on_request_head(RequestContext& context, RequestHead& /*head*/) {
  if (const std::string objection = objection_to_request(context); !objection.empty()) {
    note_objection(context, objection);
    return Continue();
  }
  for_the_file_ = context.acquire(Limiter::Kind::cached_file);
  if (for_the_file_.excess() > 0) {
    for_the_file_ = {};
    note_objection(context, "the sandbox has too many downloads under way");
    return Continue();
  }
  const Addressing& to = request_.addressing;
  key_ = sha256_hex(
      join({to.secure ? "https" : "http", to.destination.text(), to.host_field, to.target}, " "));
  request_.cache = this;
  return Continue();
}

std::optional<PackageCache::File> CacheFilter::open(RequestContext& context) const {
  auto file = cache_.open(key_);
  if (!file) return std::nullopt;
  if (context.client().sandbox->digests.contradicts(key_of_digest(wanted_), file->label.digest)) {
    cache_.drop(key_);
    return std::nullopt;
  }
  if (context.way() != RequestContext::Way::direct) return file;
  // Whoever fetched it may have had a private network that this sandbox has not.
  const auto address = IpAddress::parse(file->label.address);
  return address && !context.judge_address(*address) ? std::move(file) : std::nullopt;
}

void CacheFilter::try_to_fill() {
  fill_ = cache_.start_fill(key_);
  if (!fill_) return;
  // Nothing that one sandbox says may shape what others get.
  Fields& fields = request_.head.fields;
  fields.clear();
  fields.add("User-Agent", "weir");
  fields.add("Accept", "*/*");
  fields.add("Accept-Encoding", "identity");
}

Step CacheFilter::on_response_head(RequestContext& context, ResponseHead& head) {
  if (head.is_interim()) return Continue();
  const auto field = [&](std::string_view name) {
    return std::string(head.fields.find(name).value_or(""));
  };
  const auto& address = context.record().destination_ip;
  label_ = {.size = head.content_length.value_or(0),
            .address = address ? address->text() : "",
            .content_type = field("content-type"),
            .last_modified = field("last-modified"),
            .etag = field("etag")};
  std::string objection = objection_to(head);
  if (objection.empty() && !fill_->begin(label_.size)) objection = "there is no room for the file";
  if (!objection.empty()) {
    note_objection(context, objection);
    fill_.reset();
  }
  digest_.emplace(digest_kind_of(wanted_.package.type));
  return Continue();
}

Step CacheFilter::on_response_body(RequestContext& context, Buffer& in, Buffer& out, bool last) {
  if (fill_ && !fill_->append(in.view())) fill_.reset();
  if (!fill_) return pass(in, out);
  digest_->add(in.view());
  if (!last) return pass(in, out);
  label_.digest = digest_->hex();
  if (context.client().sandbox->digests.contradicts(key_of_digest(wanted_), label_.digest)) {
    context.remark("not cached: the file does not have the digest that its registry lists");
    fill_.reset();
  } else {
    context.record().cache = "fill";
    cache_.keep(std::move(fill_), label_);
  }
  return pass(in, out);
}

}  // namespace weir
