#include "certs/client_trust.hpp"

#include "certs/roots.hpp"

namespace weir {

ClientTrust::ClientTrust(const std::string& own_roots, const std::string& folder,
                         bool inspects_all_tls) {
  const auto add_file = [&](const char* name, std::string contents,
                            std::initializer_list<const char*> named_by) {
    std::string path = folder + "/" + name;
    files.emplace_back(path, std::move(contents));
    for (const char* variable : named_by) variables.emplace_back(variable, path);
    return path;
  };
  // Most of these replace a client's roots, and unopened hosts still need the public ones.
  const std::string all_roots = own_roots + system_roots();
  const std::string bundle =
      add_file("roots.pem", all_roots,
               {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "PIP_CERT",
                "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO", "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
                "CONDA_SSL_VERIFY", "MAMBA_SSL_VERIFY", "AWS_CA_BUNDLE"});
  const std::string own = add_file("ca.pem", own_roots, {"NODE_EXTRA_CA_CERTS", "DENO_CERT"});
  // An npmrc's cafile would hide that one, but an unopened registry may need it. To name the bundle
  // in its place would be slow, since pnpm parses the file anew for every request.
  if (inspects_all_tls) variables.emplace_back("npm_config_cafile", own);
  add_file("wgetrc", "ca_certificate = " + bundle + "\n", {"SYSTEM_WGETRC"});
  add_file("apt.conf", "Acquire::https::CaInfo \"" + bundle + "\";\n", {"APT_CONFIG"});
  std::string store = add_file("roots.jks", java_key_store(all_roots), {});
  if (store.find(' ') != std::string::npos) store = '"' + store + '"';
  java_options = "-Djavax.net.ssl.trustStore=" + store + " -Djavax.net.ssl.trustStoreType=JKS";
}

}  // namespace weir
