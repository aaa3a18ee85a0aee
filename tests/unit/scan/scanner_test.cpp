#include "scan/scanner.hpp"

#include <set>

#include "scan/body_scanner.hpp"
#include "tests/harness/impatient_cpu.hpp"
#include "tests/unit/scan/samples.hpp"
#include "tests/unit/support.hpp"

namespace weir {
namespace {

using namespace samples;
using Kind = MessageFraming::Kind;

std::shared_ptr<const Policy> watching(const std::string& value, const std::string& more = "") {
  return load_policy({.file_name = "p.yaml",
                      .file_text = more,
                      .secret_flags = {"KEY"},
                      .secret_values = {{"env:KEY", value}}});
}

// What a gateway that blocks would find and send.
struct Sent {
  std::set<std::string> detectors;
  std::string encoding;
  std::string out;
  ScanError error = ScanError::none;

  bool found(const std::string& detector) const { return detectors.contains(detector); }
};

Sent send(const Policy& policy, std::string_view body, size_t piece = 65536,
          Kind kind = Kind::whole_body, const std::vector<Coding>& codings = {}, bool ends = true) {
  Sent sent;
  const auto report = [&](const Match& match) {
    if (sent.detectors.empty()) sent.encoding = match.encoding;
    sent.detectors.insert(match.detector.name);
  };
  // Half of all cases are scanned in small blocks, with a yield wherever there can be one.
  ImpatientCpu impatient;
  BodyScanner body_scanner(policy.detector_set().detectors(), report, kind, codings,
                           body.size() % 2 == 0 ? impatient : CpuAllowance::unlimited());
  std::string out;
  for (size_t at = 0; at < body.size() + (ends ? piece : 0); at += piece, out.clear()) {
    if (at < body.size()) {
      body_scanner.feed(body.substr(at, piece), out).run_to_end();
    } else {
      body_scanner.end(out).run_to_end();
    }
    if (sent.detectors.empty() && body_scanner.error() == ScanError::none) sent.out += out;
  }
  sent.error = body_scanner.error();
  return sent;
}

std::string prose(Dice& dice, size_t size) {
  return " " + dice.text(size, "etaoin shrdlu, \n") + ", ";
}

std::string frame(char first, const std::string& payload) {
  const std::string mask = "\x11\x22\x33\x44";
  std::string out = {first, static_cast<char>(0x80 | std::min<size_t>(payload.size(), 126))};
  if (payload.size() >= 126) append_number(out, payload.size(), 2);
  out += mask;
  for (size_t i = 0; i < payload.size(); ++i) out += static_cast<char>(payload[i] ^ mask[i % 4]);
  return out;
}

std::string grpc_message(const std::string& payload, bool compressed = false) {
  std::string out(1, compressed ? '\1' : '\0');
  append_number(out, payload.size(), 4);
  return out + payload;
}

}  // namespace

TEST_CASE("any secret, in any two encodings, at any offset and split, is caught before it leaves") {
  for (unsigned seed = 0; seed < 1500; ++seed) {
    Dice dice(seed);
    const std::string secret =
        dice.text(8 + dice.below(60), std::string(kBase62) + " +/=%\\\"-_.$");
    const auto policy = watching(secret);
    std::vector<Token> choices = tokens(dice);
    choices.insert(choices.end(), 10, {"secret:KEY", secret});
    const Token token = choices[dice.below(choices.size())];
    const size_t inner = seed % kEncodings;
    // Only bytes can stand for a compressed file.
    const size_t outer = inner == 11 ? dice.below(8) : (seed / kEncodings) % kEncodings;
    const std::string once = encoded(
        inner, prose(dice, dice.below(40)) + token.value + prose(dice, dice.below(9)), dice);
    const std::string twice =
        encoded(outer, prose(dice, dice.below(9)) + once + prose(dice, 3), dice);
    const std::string before = prose(dice, dice.below(2) == 0 ? dice.below(50) : dice.below(70000));
    const size_t piece = 1 + dice.below(before.size() < 100 ? 9 : 70000);

    const Sent sent = send(*policy, before + twice + prose(dice, 6000), piece);
    CAPTURE(seed);
    CHECK(sent.found(token.detector));
    CHECK(sent.out.size() < before.size() + twice.size());
  }
}

TEST_CASE("binary noise hides nothing that lies in it, however short, encoded or split") {
  for (unsigned seed = 0; seed < 1500; ++seed) {
    Dice dice(seed);
    const auto noise = [&](size_t size) {
      std::string bytes;
      while (bytes.size() < size) bytes += static_cast<char>(dice.below(256));
      return bytes;
    };
    const std::string secret = dice.text(8 + dice.below(9));
    const auto policy = watching(secret);
    const size_t inner = seed % kEncodings;
    std::string body = encoded(inner, " " + secret + " ", dice);
    // An encoder escapes only a few bytes of a file, and leaves no stretch of text to be noticed.
    if (const size_t at = dice.below(3); inner == 11 && dice.below(2) == 0)
      body.replace(at, 1, "%" + to_hex(body.substr(at, 1)));
    body = noise(dice.below(9000)) + "\xff\xff" + body + "\xff\xff" + noise(dice.below(9000));
    if (dice.below(2) == 0 && inner != 11) body = to_base64(body);
    CAPTURE(seed);
    CHECK(send(*policy, body, 1 + dice.below(9000)).found("secret:KEY"));
  }
}

TEST_CASE("lone zeros hide nothing in noise that follows wide text") {
  const auto policy = watching("the-secret-value");
  for (const size_t zeros : {1U, 2U, 3U}) {
    std::string wide = "\xff";
    for (const char c : {'a', 'b', 'c'}) wide.append(zeros, '\0') += c;
    std::string file = deflated("the-secret-value");
    file.replace(3, 7, "\1\1\1\1\1\2\3").insert(1, 1, '\0');
    std::string value = "the-secret-value";
    for (const size_t at : {12U, 8U, 4U}) value.insert(at, 1, '\0');
    CAPTURE(zeros);
    for (const std::string& hidden : {file, value})
      CHECK(send(*policy, wide + std::string(120, '\xff').append(hidden) + "\xff")
                .found("secret:KEY"));
  }
}

TEST_CASE("clean data passes whole, however it is encoded and split") {
  Dice dice(1);
  const auto policy = watching(dice.text(30));
  for (size_t round = 0; round < 150; ++round) {
    std::string body = prose(dice, dice.below(9000)) + dice.text(dice.below(3000));
    body = encoded(round % kEncodings, encoded(dice.below(kEncodings), body, dice), dice);
    CHECK(send(*policy, body, 100 + dice.below(40000)).out == body);
  }
}

TEST_CASE("each format is found when it is all there is, and the encoding is named") {
  Dice dice(2);
  const auto policy = policy_of("");
  for (const Token& token : tokens(dice)) {
    CAPTURE(token.value);
    for (const size_t piece : {1U, 7U, 1000U}) {
      const Sent sent = send(*policy, token.value, piece);
      CHECK(sent.detectors == std::set{token.detector});
      CHECK(sent.out.empty());
    }
  }
  const std::string token = tokens(dice)[0].value;
  CHECK(send(*policy, to_hex(to_base64(token))).encoding == "hex+base64");
  const std::string file = wrapped(to_base64(deflated(dice.text(200000) + " " + token)), 76, "\\n");
  CHECK(send(*policy, file).encoding == "json+base64+gzip");
  CHECK(send(*policy, "a%20b\\n" + deflated(token + prose(dice, 300))).encoding == "gzip");
}

TEST_CASE("what only looks like a key passes, at every split") {
  Dice dice(3);
  const auto policy = policy_of("");
  const std::string id = "AKIA" + dice.text(16, "BCDEFGHIJKLMNOP234567");
  for (const std::string& text : std::vector<std::string>{
           "ghp_" + dice.text(36), "ghp_" + std::string(36, 'x'), "hf_" + dice.text(35),
           "AIza" + dice.text(34), std::string("AKIA") + "IOSFODNN7EXAMPLE", id + "Q",
           "sk-ant-api03-" + std::string(93, 'x') + "AA",
           "https://b.test/k?X-Amz-Credential=" + id +
               "%2F20300101%2Fus-east-1%2Fs3%2Faws4_request&X-Amz-Signature=" +
               to_hex(dice.text(32)),
           "Content-Disposition: form-data; name=\"AWSAccessKeyId\"\r\nContent-Length: 20\r\n\r\n" +
               id + "\r\n--b",
           "https://b.test/k?AWSAccessKeyId=" + id + "&Expires=1",
           "if line == \"-----BEGIN RSA PRIVATE KEY-----\":\n    return True",
           "-----BEGIN CERTIFICATE-----\n" + dice.text(64), "sha512-" + to_base64(dice.text(64))}) {
    CAPTURE(text);
    for (size_t piece = 1; piece <= text.size(); ++piece)
      CHECK(send(*policy, text, piece).out == text);
  }
}

TEST_CASE("padding cannot carry a whole match past the held tail") {
  Dice dice(4);
  const std::string token = to_base64("AIza" + dice.text(35));
  const Sent sent =
      send(*policy_of(""), token + std::string(300000, '\n'), 1000, Kind::whole_body, {}, false);
  CHECK(sent.found("google-api-key"));
  CHECK(sent.out.empty());
}

TEST_CASE("only a bounded tail waits, and a line of JSON does not") {
  const auto policy = policy_of("");
  const auto open = [&](const std::string& body) {
    return send(*policy, body, 5000, Kind::whole_body, {}, false).out;
  };
  CHECK(open(std::string(100000, 'z')).size() == 100000 - Scanner::kTail);
  CHECK(open("{\"said\": 1}\n") == "{\"said\": 1}\n");
  CHECK(open("{\"key\": \"ghp_begun") == "{\"key\": \"");
}

TEST_CASE("a tail waits only while it could start a match") {
  const auto open = [](const Policy& policy, const std::string& body,
                       Kind kind = Kind::whole_body) {
    return send(policy, body, 3, kind, {}, false).out;
  };
  const auto policy = watching("ab}cd{\"secret");
  const std::string binary("\x0a\x02hi\x10\x81\x01", 7);
  for (const std::string& whole : {std::string("{\"said\": 1}\n"), std::string("{\"said\": 1}"),
                                   std::string("ping\n"), binary})
    CHECK(open(*policy, whole) == whole);
  CHECK(open(*policy, "[ab}cd{\"") == "[");
  CHECK(open(*policy, "[" + std::string(76, 'Q') + "\n") == "[");
  const std::string event = std::string("\0\0\0\x0c", 4) + "8 letter";
  CHECK(open(*policy, event + event, Kind::aws_events) == event + event);

  const auto pattern = [](const std::string& regex) {
    return policy_of("scan_patterns: {name: p, regex: '" + regex + "'}");
  };
  CHECK(open(*pattern(R"((ID|KEY)-[0-9a-f]{8}\.\w+)"), "{\"a\": 1}\n") == "{\"a\": 1}\n");
  for (const char* regex : {"(?s)ID.+x", "[^a]+x", R"([!-~\n]+x)", R"((\{|\}|\s|"|\w|:)+x)"}) {
    CAPTURE(regex);
    CHECK(open(*pattern(regex), "{\"a\": 1}\n").empty());
  }
}

TEST_CASE("a gzip file is found after one that is cut short, and across aws-chunked framing") {
  Dice dice(7);
  const auto policy = watching("the-secret-value");
  const std::string whole = deflated(prose(dice, 3000) + "the-secret-value");
  for (const std::string& first :
       {deflated(prose(dice, 4000)), deflated(deflated(dice.text(3000)))}) {
    for (size_t cut = 1; cut < first.size(); cut += 1 + (cut / 8)) {
      CAPTURE(cut);
      CHECK(send(*policy, first.substr(0, cut) + std::string(512 - (cut % 512), '\0') + whole, 700)
                .found("secret:KEY"));
    }
  }
  const auto framed = [](const std::string& data,
                         const std::string& trailer = "x-amz-checksum-crc32:AAAAAA==") {
    std::string out;
    for (size_t at = 0; at < data.size(); at += 255) {
      const auto size = static_cast<char>(data.substr(at, 255).size());
      out += to_hex({&size, 1}) + ";chunk-signature=0\r\n" + data.substr(at, 255) + "\r\n";
    }
    return out + "0\r\n" + trailer + "\r\n\r\n";
  };
  for (const size_t piece : {1U, 100U, 9999U}) {
    for (const std::vector<Coding>& codings : {std::vector<Coding>(), {Coding::gzip}}) {
      CHECK(send(*policy, framed(whole), piece, Kind::aws_chunked, codings).found("secret:KEY"));
      const std::string clean = framed(deflated(prose(dice, 3000)));
      CHECK(send(*policy, clean, piece, Kind::aws_chunked, codings).out == clean);
    }
    CHECK(send(*policy, framed("a", "x:" + to_base64("the-secret-value")), piece, Kind::aws_chunked)
              .found("secret:KEY"));
    CHECK(send(*policy, whole, piece, Kind::aws_chunked).found("secret:KEY"));
    CHECK(send(*policy, "f\nthe-secret-value\n", piece, Kind::aws_chunked).found("secret:KEY"));
    CHECK(send(*policy, "bad label\n", piece, Kind::aws_chunked).out == "bad label\n");
  }
}

TEST_CASE("a secret beyond ASCII is found as UTF-16, as JSON and in a form") {
  const auto policy = watching("gehe\xc3\xafm w\xc3\xb6rt \xf0\x9f\x94\x91");
  CHECK(send(*policy, "gehe\\u00efm w\\u00F6rt \\ud83d\\udd11", 1).found("secret:KEY"));
  CHECK(send(*policy, "a=gehe%C3%AFm+w%C3%B6rt+%F0%9F%94%91").found("secret:KEY"));
  const std::u16string wide = u"gehe\u00efm w\u00f6rt \U0001F511";
  CHECK(send(*policy, {reinterpret_cast<const char*>(wide.data()), wide.size() * 2})
            .found("secret:KEY"));
}

TEST_CASE("an admin's pattern is found through encodings too") {
  const auto policy = policy_of("scan_patterns: {name: badge, regex: 'ID [0-9]{6}'}");
  CHECK(send(*policy, to_base64("my ID 123456."), 3).found("badge"));
  CHECK(send(*policy, "my ID 12345.", 3).detectors.empty());
  const auto open_ended = policy_of("scan_patterns: {name: marked, regex: 'CONFIDENTIAL.*'}");
  CHECK(send(*open_ended, "CONFIDENTIAL" + std::string(800, '!')).found("marked"));
}

TEST_CASE("declared codings are undone, and refused when damaged or too far compressed") {
  const auto policy = watching("the-secret-value");
  const std::string text = "the-secret-value the-secret-value the-secret-value";
  const auto coded = [&](const std::string& body, const std::vector<Coding>& codings) {
    return send(*policy, body, 4096, Kind::whole_body, codings);
  };
  CHECK(coded(deflated(text, 15), {Coding::deflate}).encoding == "deflate");
  CHECK(coded(deflated(text, -15), {Coding::deflate}).encoding == "deflate");
  CHECK(coded(deflated("fine") + deflated(text), {Coding::gzip}).encoding == "gzip");
  CHECK(coded(deflated(deflated(text, 15)), {Coding::deflate, Coding::gzip}).encoding ==
        "gzip+deflate");
  CHECK(coded(deflated("fine"), {Coding::gzip}).out == deflated("fine"));
  CHECK(coded(deflated("fine").substr(0, 14), {Coding::gzip}).error == ScanError::unreadable);
  for (const Coding label : {Coding::gzip, Coding::deflate, Coding::brotli, Coding::zstd}) {
    const std::string plain = R"({"this is": "not compressed at all", "n": 1})";
    CHECK(coded(plain, {label}).out == plain);
    CHECK(coded(plain + text, {label}).found("secret:KEY"));
  }
  CHECK(coded(deflated(text, 15), {Coding::gzip}).error == ScanError::unreadable);
  CHECK(coded("a file: " + deflated(text), {Coding::gzip}).found("secret:KEY"));

  const std::string mebibyte = deflated(std::string(1 << 20, '!'));
  std::string many;
  for (size_t size = 0; size < 2 * ExpansionLimit::kAllowance; size += 1 << 20) many += mebibyte;
  CHECK(coded(deflated(many), {Coding::gzip, Coding::gzip}).error == ScanError::too_large);
}

TEST_CASE("files are read 16 deep, and any deeper are refused") {
  const auto policy = watching("the-secret-value");
  std::string nested = "the-secret-value the-secret-value";
  for (int depth = 1; depth <= 70; ++depth) {
    nested = deflated(nested);
    if (depth < 16) continue;
    const Sent sent = send(*policy, nested);
    CAPTURE(depth);
    CHECK(sent.error == (depth == 16 ? ScanError::none : ScanError::too_large));
    CHECK((depth > 16 || sent.found("secret:KEY")));
  }
}

TEST_CASE("messages are scanned across their frames, and each goes on as soon as it ends") {
  const auto policy = watching("the-secret-value");
  for (const size_t piece : {1U, 3U, 9999U}) {
    const auto open = [&](Kind kind, const std::string& bytes,
                          const std::vector<Coding>& codings = {}) {
      return send(*policy, bytes, piece, kind, codings, false);
    };
    const std::string chat = frame('\x81', "hello") + frame('\x01', "the-") +
                             frame('\x89', "ping") + frame('\x00', std::string(300, 'a')) +
                             frame('\x80', "") + frame('\x8a', "");
    CHECK(open(Kind::websocket, chat).out == chat);
    const Sent split = open(Kind::websocket, frame('\x01', "the-secret") + frame('\x89', "x") +
                                                 frame('\x80', "-value"));
    CHECK(split.found("secret:KEY"));
    CHECK(split.out.size() <= 6);
    CHECK(open(Kind::websocket, frame('\x89', "the-secret-value")).found("secret:KEY"));
    CHECK(open(Kind::websocket, frame('\xc1', "compressed")).error == ScanError::unreadable);

    const std::string calls =
        grpc_message("one") + grpc_message("") + grpc_message(deflated("two"), true);
    CHECK(open(Kind::grpc, calls, {Coding::gzip}).out == calls);
    CHECK(open(Kind::grpc, calls).error == ScanError::unreadable);
    CHECK(open(Kind::grpc, grpc_message(deflated("the-secret-value", 15), true), {Coding::deflate})
              .found("secret:KEY"));
  }
  CHECK(send(*policy, " the-secret-value", 99, Kind::grpc).found("secret:KEY"));
  CHECK(send(*policy, " anything else", 99, Kind::grpc).error == ScanError::unreadable);
  std::string endless = frame('\x01', "held");
  while (endless.size() < 2 * BodyScanner::kMaxHeld) endless += frame('\x00', "");
  CHECK(send(*policy, endless, 65536, Kind::websocket).error == ScanError::too_large);
}

TEST_CASE("a name is searched in any letter case, and across its labels") {
  Dice dice(5);
  const std::string secret = "MixedCase" + dice.text(70);
  const auto policy = watching(secret);
  // NOLINTNEXTLINE(performance-unnecessary-value-param): the copy is redacted.
  const auto holds = [&](std::string name) { return policy->detector_set().redact_name(name); };
  std::vector<std::string> values = {secret};
  for (const size_t index : {0U, 6U, 8U}) values.push_back(tokens(dice)[index].value);
  for (const std::string& value : values) {
    for (const std::string& form : {value, to_hex(value), to_base32(value)}) {
      const std::string name = wrapped(form, 63, ".") + "cdn.example.co.uk";
      CAPTURE(name);
      CHECK(holds(to_lower(name)));
      CHECK(holds(to_upper(name)));
    }
  }
  CHECK(holds(to_lower(wrapped(encoded(4, secret, dice), 60, ".")) + "example.com"));
  CHECK(!holds("asiapacificsoutheast.slovakiatravelguides.example.com"));
  CHECK(redacted_name(secret + ".a.example.com") == "[redacted].example.com");
}

TEST_CASE("runs are found wherever they lie") {
  Dice dice(6);
  for (size_t length = 1; length <= RunFinder::kMaxRunLength; ++length) {
    const std::string text = dice.text(9000, std::string(length, 'a') + "b\xe1");
    RunFinder runs({"a"}, text, length);
    for (size_t at = 0; at < text.size(); at += 1 + dice.below(40)) {
      REQUIRE(runs.next(at) == std::min(text.find(std::string(length, 'a'), at), text.size()));
    }
  }
}

}  // namespace weir
