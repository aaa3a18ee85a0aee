#include "scan/token_formats.hpp"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <string>

#include "base/text.hpp"

namespace weir {
namespace {

constexpr ByteSet kUpperAndDigits{kUpperLetters, kDecimalDigits};
constexpr ByteSet kAlphanumeric{kUpperLetters, kLowerLetters, kDecimalDigits};
constexpr ByteSet kBase64{kUpperLetters, kLowerLetters, kDecimalDigits, "+/"};
constexpr ByteSet kAnyBase64{kUpperLetters, kLowerLetters, kDecimalDigits, "+/-_"};
constexpr ByteSet kBase64Url{kUpperLetters, kLowerLetters, kDecimalDigits, "-_"};

bool ends_in_crc(std::string_view text, std::string_view digits, size_t width) {
  const size_t covered = text.size() - width;
  uLong crc = ::crc32_z(0, reinterpret_cast<const Bytef*>(text.data()), covered);
  for (size_t at = text.size(); at > covered; crc /= digits.size()) {
    if (text[--at] != digits[crc % digits.size()]) return false;
  }
  return true;
}

// GitHub's and npm's covers what follows the prefix.
bool has_base62_crc(std::string_view token) {
  return ends_in_crc(token.substr(4),
                     "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz", 6);
}

bool has_base36_crc(std::string_view token) {
  return ends_in_crc(token, "0123456789abcdefghijklmnopqrstuvwxyz", 7);
}

// BIP 173.
bool has_bech32_checksum(std::string_view token) {
  constexpr std::array<uint32_t, 5> kGenerator = {0x3b6a57b2, 0x26508e6d, 0x1ea119fa, 0x3d4233dd,
                                                  0x2a1462b3};
  constexpr std::string_view kDigits = "QPZRY9X8GF2TVDW0S3JN54KHCE6MUA7L";
  uint32_t sum = 1;
  const auto add = [&](size_t value) {
    const uint32_t top = sum >> 25;
    sum = ((sum & 0x1ffffff) << 5) ^ static_cast<uint32_t>(value);
    for (size_t i = 0; i < kGenerator.size(); ++i) sum ^= ((top >> i) & 1) * kGenerator[i];
  };
  const std::string label = to_lower(take_until(token, '1'));
  for (const char c : label) add(static_cast<size_t>(c) >> 5);
  add(0);
  for (const char c : label) add(static_cast<size_t>(c) & 31);
  for (const char c : token) add(kDigits.find(c));
  return sum == 1;
}

constexpr std::string_view kAwsSecret = R"([ \t"':=]{1,8}[A-Za-z0-9+/]{40})";
constexpr std::string_view kAws = "amazonaws.com";
constexpr std::string_view kGitHub =
    "github.com githubusercontent.com ghcr.io githubcopilot.com ghe.com github git";
constexpr std::string_view kGitLab = "gitlab.com git";
constexpr std::string_view kGitLabRoutable = R"([\w-]{27,300}\.(?:[0-9a-z]{2}\.)?[0-9a-z]{9})";
constexpr std::string_view kAnthropic = "anthropic.com claude.ai claude.com anthropic";
constexpr std::string_view kAzure =
    "azure.com windows.net microsoftonline.com visualstudio.com openai";
constexpr std::string_view kEntraSecret = R"([\w~.-]{31,34})";
constexpr std::string_view kDatabricks = "databricks.com azuredatabricks.net openai";
constexpr std::string_view kCloudflare = "cloudflare.com";
constexpr std::string_view kCloudflareToken = "[A-Za-z0-9]{48}";
constexpr std::string_view kGoogle = "googleapis.com google.com gcr.io pkg.dev";
constexpr std::string_view kDocker = "docker.io docker.com oci";
constexpr std::string_view kBase62Of36 = "[A-Za-z0-9]{36}";
// The header alone is no key. In a form, a space is a plus sign.
constexpr std::string_view kPrivateKey =
    R"([ +](?:[A-Z0-9]{2,9}[ +]){0,2}PRIVATE[ +]KEY(?:[ +]BLOCK)?-----)"
    R"((?:\s{1,2}(?:Proc-Type|DEK-Info|Version|Comment): [^\r\n\\]{1,60}){0,2})"
    R"([\s"',+#>*/]{0,24}[A-Za-z0-9+/]{44}[A-Za-z0-9+/=\s]{0,60})";
// Keys of OpenSSH's format all start alike, so more is taken to tell them apart.
constexpr std::string_view kOpenSshKey =
    R"([ +]OPENSSH[ +]PRIVATE[ +]KEY-----\s{0,24}b3BlbnNzaC1rZXkt[A-Za-z0-9+/=\s]{100,220})";

constexpr auto kFormats = std::to_array<TokenFormat>({
    {"private-key", "-----BEGIN", kOpenSshKey},
    {"private-key", "-----BEGIN", kPrivateKey},
    {"private-key", "Private-Lines: ", R"([0-9]{1,2}\s{1,8}[A-Za-z0-9+/]{44,64})"},
    {"age-secret-key", "AGE-SECRET-KEY-", "(?:PQ-)?1[02-9AC-HJ-NP-Z]{58}", {}, has_bech32_checksum},
    {kAwsKeyId, "AKIA", "[A-Z0-9]{16}", kAws, nullptr, &kUpperAndDigits, &kUpperAndDigits},
    {kAwsKeyId, "ASIA", "[A-Z2-7]{16}", kAws, nullptr, &kAlphanumeric, &kAlphanumeric, false},
    {"aws-secret-key", "aws_secret_access_key", kAwsSecret, {}, nullptr, &kBase64},
    {"aws-secret-key", "AWS_SECRET_ACCESS_KEY", kAwsSecret, {}, nullptr, &kBase64},
    {"aws-secret-key", "SecretAccessKey", kAwsSecret, {}, nullptr, &kBase64},
    {"aws-bedrock-key", "bedrock-api-key-", "YmVkcm9jay5hbWF6b25hd3MuY29t[A-Za-z0-9+/]{100,250}",
     kAws},
    {"aws-bedrock-key", "ABSK", "[A-Za-z0-9+/]{109,269}", kAws, nullptr, &kBase64, &kAnyBase64,
     false},
    {"azure-client-secret", "7Q~", kEntraSecret, kAzure, nullptr, &kBase64Url, &kBase64Url, false,
     3},
    {"azure-client-secret", "8Q~", kEntraSecret, kAzure, nullptr, &kBase64Url, &kBase64Url, false,
     3},
    {"azure-key", "JQQJ99", "[A-Za-z0-9][A-L][A-Za-z0-9]{24}", kAzure, nullptr, nullptr, nullptr,
     false, 52},
    {"azure-storage-key",
     "AccountKey=",
     "[A-Za-z0-9+/]{86}==",
     {},
     nullptr,
     nullptr,
     nullptr,
     false},
    {"azure-storage-key",
     "+ASt",
     "[A-Za-z0-9+/]{5}[AQgw]==",
     {},
     nullptr,
     nullptr,
     &kAnyBase64,
     false,
     76},
    {"cloudflare-token", "cfut_", kCloudflareToken, kCloudflare, nullptr, &kAlphanumeric},
    {"cloudflare-token", "cfat_", kCloudflareToken, kCloudflare, nullptr, &kAlphanumeric},
    {"cloudflare-token", "cfk_", kCloudflareToken, kCloudflare, nullptr, &kAlphanumeric},
    {"cloudflare-token", "v1.0-", "[0-9a-f]{24}-[0-9a-f]{146}", kCloudflare},
    {"databricks-token", "dapi", "[0-9a-f]{32}", kDatabricks, nullptr, &kAlphanumeric,
     &kAlphanumeric},
    {"databricks-token", "dose", "[0-9a-f]{32}", kDatabricks, nullptr, &kAlphanumeric,
     &kAlphanumeric},
    {"groq-key", "gsk_", "[A-Za-z0-9]{52}", "groq.com openai", nullptr, &kAlphanumeric},
    {"xai-key", "xai-", R"(\w{80})", "x.ai openai anthropic", nullptr, &kAlphanumeric},
    {"github-token", "ghp_", kBase62Of36, kGitHub, has_base62_crc},
    {"github-token", "gho_", kBase62Of36, kGitHub, has_base62_crc},
    {"github-token", "ghu_", kBase62Of36, kGitHub, has_base62_crc},
    {"github-token", "ghs_", kBase62Of36, kGitHub, has_base62_crc},
    {"github-token", "ghs_", R"([0-9]{1,12}_eyJ[\w.-]{100,290})", kGitHub},
    {"github-token", "ghr_", "[A-Za-z0-9]{76}", kGitHub, has_base62_crc},
    {"github-token", "github_pat_", "[A-Za-z0-9]{22}_[A-Za-z0-9]{59}", kGitHub, nullptr,
     &kAlphanumeric},
    {"gitlab-token", "glpat-", kGitLabRoutable, kGitLab, has_base36_crc},
    {"gitlab-token", "glpat-", R"([\w-]{20})", kGitLab, nullptr, &kBase64Url},
    {"gitlab-token", "glrt-", kGitLabRoutable, kGitLab, has_base36_crc},
    {"gitlab-token", "glrt-", R"((?:t[0-9]_)?[\w-]{20})", kGitLab, nullptr, &kBase64Url},
    {"gitlab-token", "GR1348941", R"([\w-]{20})", kGitLab, nullptr, &kBase64Url},
    {"gitlab-token", "gldt-", R"([\w-]{20})", kGitLab, nullptr, &kBase64Url},
    {"gitlab-token", "glptt-", R"([0-9a-f]{40}|[\w-]{20})", kGitLab, nullptr, &kBase64Url},
    {"gitlab-token", "gloas-", R"([\w-]{64})", kGitLab, nullptr, &kBase64Url},
    {"gitlab-token", "glagent-", R"([\w-]{50})", kGitLab, nullptr, &kBase64Url},
    {"npm-token", "npm_", kBase62Of36, "npm", has_base62_crc},
    {"pypi-token", "pypi-AgEIcHlwaS5vcmc", R"([\w-]{50,280})", "pypi.org pypi"},
    {"rubygems-key", "rubygems_", "[0-9a-f]{48}", "rubygems.org rubygems", nullptr, &kAlphanumeric},
    {"crates-token", "cio", "[A-Za-z0-9]{32}", "crates.io crates", nullptr, &kBase64, &kBase64,
     false},
    {"nuget-key", "oy2", "[a-p][a-z2-7]{15}[aq][a-z2-7]{25}[aeimquy4]", "nuget.org nuget", nullptr,
     &kAlphanumeric, &kAlphanumeric},
    {"docker-token", "dckr_pat_", R"([\w-]{27})", kDocker, nullptr, &kBase64Url},
    {"docker-token", "dckr_oat_", R"([\w-]{27}(?:[\w-]{5})?)", kDocker, nullptr, &kBase64Url},
    {"huggingface-token", "hf_", "[A-Za-z0-9]{34}", "huggingface.co hf.co huggingface", nullptr,
     &kBase64Url, &kAlphanumeric},
    {"anthropic-key", "sk-ant-", R"((?:api03|admin01)-[\w-]{93}AA)", "anthropic.com anthropic"},
    {"anthropic-key", "sk-ant-", R"(o[ar]t01-[\w-]{80,120})", kAnthropic},
    {"anthropic-key", "sk-ant-", R"([a-z][a-z0-9]{1,15}-[\w-]{64,280})", kAnthropic},
    {"openai-key", "sk-",
     R"((?:(?:proj|svcacct|admin)-)?(?:[\w-]{74}T3BlbkFJ[\w-]{74}|[\w-]{58}T3BlbkFJ[\w-]{58}|[A-Za-z0-9]{20}T3BlbkFJ[A-Za-z0-9]{20}))",
     "openai.com openai"},
    {"openrouter-key", "sk-or-v1-", "[0-9a-f]{64}", "openrouter.ai openai anthropic", nullptr,
     &kAlphanumeric},
    {"google-api-key", "AIza", R"([\w-]{35})", kGoogle, nullptr, &kBase64Url, &kAlphanumeric},
    {"google-api-key", "AQ.Ab8R", R"([\w-]{46})", kGoogle, nullptr, &kBase64Url},
    {"google-client-secret", "GOCSPX-", R"([\w-]{28})", kGoogle, nullptr, &kBase64Url},
    {"google-access-token", "ya29.", R"((?:c\.)?[\w-]{80,280})", kGoogle},
    {"slack-token", "xoxb-", "[0-9]{10,13}-[0-9]{10,13}-[A-Za-z0-9]{24}", "slack.com"},
    {"slack-token", "xoxp-", "(?:[0-9]{10,13}-){3}[A-Za-z0-9]{28,34}", "slack.com"},
    {"slack-token", "xapp-", "[0-9]-[A-Z0-9]{9,12}-[0-9]{10,13}-[0-9a-f]{64}", "slack.com"},
    {"slack-webhook",
     "hooks.slack.com/",
     R"((?:services|workflows|triggers)/[A-Z0-9]{8,13}(?:/[A-Z0-9]{8,20}){1,2}/[A-Za-z0-9]{23,32})",
     {},
     nullptr,
     nullptr,
     nullptr,
     false},
    {"stripe-key", "sk_live_", "[A-Za-z0-9]{24,99}", "stripe.com"},
    {"stripe-key", "rk_live_", "[A-Za-z0-9]{24,99}", "stripe.com"},
    {"sendgrid-key", "SG.", R"([\w-]{22}\.[\w-]{43})", "sendgrid.com", nullptr, &kBase64Url},
    {"digitalocean-token", "dop_v1_", "[0-9a-f]{64}", "digitalocean.com", nullptr, &kAlphanumeric},
    {"digitalocean-token", "doo_v1_", "[0-9a-f]{64}", "digitalocean.com", nullptr, &kAlphanumeric},
    {"vault-token", "hvs.", R"(CAES[\w-]{80,200})", "hashicorp.cloud"},
});

}  // namespace

std::span<const TokenFormat> token_formats() { return kFormats; }

}  // namespace weir
