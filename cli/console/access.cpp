#include "cli/console/access.hpp"

#include <openssl/crypto.h>

#include "base/digest.hpp"
#include "base/host.hpp"
#include "base/text.hpp"

namespace weir {

ConsoleAccess::ConsoleAccess(const Endpoint& listener)
    : listener_(listener), token_(random_hex(16)) {}

std::variant<std::string, ConsoleAccess::Denial> ConsoleAccess::admit(
    const RequestHead& request) const {
  const Fields& fields = request.fields;
  // Any other name is one that a stranger has pointed at loopback.
  const std::string_view host = fields.find("host").value_or("");
  const auto named = Authority::parse(host);
  if (fields.count("host") != 1 || !named || named->port.value_or(80) != listener_.port ||
      (named->host.address() != listener_.address && named->host.text() != "localhost")) {
    return Denial{403, "the Host is not this console's address"};
  }
  // To a browser, another port of loopback is the same site.
  const std::string_view site = fields.find("sec-fetch-site").value_or("none");
  const auto origin = fields.find("origin");
  if ((site != "none" && site != "same-origin") ||
      (origin && origin != "http://" + std::string(host)))
    return Denial{403, "no other page may use the console; paste its address into the address bar"};

  const std::string start = "/" + token_ + "/";
  if (request.target.size() < start.size() ||
      CRYPTO_memcmp(request.target.data(), start.data(), start.size()) != 0)
    return Denial{401, "open the whole address that weir console printed"};
  return request.target.substr(start.size());
}

void ConsoleAccess::add_fields(Fields& fields) {
  fields.add("Content-Security-Policy",
             "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src "
             "'self'; "
             "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
             "require-trusted-types-for 'script'; trusted-types 'none'");
  fields.add("Cross-Origin-Opener-Policy", "same-origin");
  fields.add("Cross-Origin-Resource-Policy", "same-origin");
  // With no-referrer, a browser could send "null" as the page's own Origin.
  fields.add("Referrer-Policy", "same-origin");
  fields.add("X-Content-Type-Options", "nosniff");
  fields.add("Cache-Control", "no-store");
}

}  // namespace weir
