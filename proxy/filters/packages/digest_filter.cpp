#include "proxy/filters/packages/digest_filter.hpp"

#include "base/base64.hpp"

namespace weir {
namespace {

// npm's `integrity` may list several.
std::string sha512_in(std::string_view integrity) {
  while (!integrity.empty()) {
    std::string_view word = take_until(integrity, ' ');
    if (take_until(word, '-') == "sha512") return to_hex(from_base64(word).value_or(""));
  }
  return {};
}

}  // namespace

std::string key_of_digest(const PackageRequest& file) {
  return key_of_dates(file) + ' ' + release_key(file.package, file.file_name);
}

bool DigestFilter::is_called_for(const PackageRequest& wanted, const ResponseHead& head) {
  const PackageType type = wanted.package.type;
  return wanted.kind == PackageRequest::Kind::index && head.status == 200 && head.has_body() &&
         (type == PackageType::npm || type == PackageType::pypi || type == PackageType::cargo) &&
         !is_html_index(type, head);
}

DigestFilter::DigestFilter(const RequestContext& context, const PackageRequest& wanted)
    : context_(context),
      release_(wanted),
      outline_(wanted.package.type == PackageType::cargo ? 1 : 4,
               [this](const JsonOutline::Value& value) { visit(value); }) {}

Step DigestFilter::on_response_body(RequestContext& /*context*/, Buffer& in, Buffer& out,
                                    bool /*last*/) {
  is_json_ = is_json_ && outline_.read(in.view());
  return pass(in, out);
}

void DigestFilter::visit(const JsonOutline::Value& value) {
  bool ends_a_release = false;
  switch (release_.package.type) {
    case PackageType::npm:
      ends_a_release = value.is_at({"versions", "*", "dist", "integrity"});
      if (!ends_a_release) return;
      release_.package.version = value.path[1];
      digest_ = sha512_in(value.text());
      break;
    case PackageType::pypi:
      if (value.is_at({"files", "*", "filename"})) release_.file_name = value.text();
      if (value.is_at({"files", "*", "hashes", "sha256"})) digest_ = to_lower(value.text());
      ends_a_release = value.is_at({"files", "*"});
      break;
    default:
      if (value.is_at({"vers"})) release_.package.version = value.text();
      if (value.is_at({"cksum"})) digest_ = to_lower(value.text());
      ends_a_release = value.path.empty();
  }
  if (ends_a_release && !digest_.empty()) {
    context_.client().sandbox->digests.remember(key_of_digest(release_), std::exchange(digest_, {}),
                                                context_.environment().limiter.limits().memory);
  }
}

}  // namespace weir
