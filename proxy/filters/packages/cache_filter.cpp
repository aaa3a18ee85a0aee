#include "proxy/filters/packages/cache_filter.hpp"

#include <algorithm>

#include "proxy/filters/packages/digest_filter.hpp"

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

bool is_a_public_file(const ResponseHead& head) {
  const Fields& fields = head.fields;
  const std::string control = to_lower(fields.find("cache-control").value_or(""));
  const auto forbids = [&](std::string_view word) {
    return control.find(word) != std::string::npos || fields.lists("cache-control", word);
  };
  return head.status == 200 && head.content_length && !fields.find("content-encoding") &&
         !fields.find("content-range") && !fields.lists("vary", "*") && !forbids("private") &&
         !forbids("no-store") && !forbids("no-cache") &&
         !fields.lists("cache-control", "max-age=0");
}

}  // namespace

bool CacheFilter::may_be_shared(RequestContext& context) const {
  for (const Fields::Field field : request_.head.fields) {
    if (!is_dispensable(field)) return false;
  }
  return request_.facts.method == "GET" && !request_.head.has_body() &&
         request_.addressing.target == request_.facts.path && request_.secrets.empty() &&
         context.findings().alerts().empty() &&
         context.way() != RequestContext::Way::host_service && !is_replaceable(wanted_.package);
}

Step CacheFilter::on_request_head(RequestContext& context, RequestHead& /*head*/) {
  if (!may_be_shared(context)) return Continue();
  for_the_file_ = context.acquire(Limiter::Kind::cached_file);
  if (for_the_file_.excess() > 0) {
    for_the_file_ = {};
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
  if (!is_a_public_file(head) || !fill_->begin(label_.size)) fill_.reset();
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
    context.remark("the file does not have the digest that its registry lists, and is not cached");
    fill_.reset();
  } else {
    context.record().cache = "fill";
    cache_.keep(std::move(fill_), label_);
  }
  return pass(in, out);
}

}  // namespace weir
