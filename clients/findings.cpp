#include "clients/findings.hpp"

#include "base/digest.hpp"
#include "clients/request_context.hpp"

namespace weir {

std::string Findings::fingerprint(std::string_view value) const {
  // A key that is wrapped in another way is the same key.
  std::string bare(value);
  std::erase_if(bare, [](char c) { return c == ' ' || c == '\r' || c == '\n'; });
  constexpr size_t kBytes = 16;
  return to_hex(keyed_digest(context_.client().sandbox->fingerprint_key, bare).substr(0, kBytes));
}

void Findings::refuse(Reason reason, std::string cause, unsigned status) {
  if (refusal_) return;
  refusal_ = {reason,
              context_.target().host->text(),
              std::move(cause),
              {},
              context_.verdict().rule != nullptr ? context_.verdict().rule->name : "",
              status};
}

void Findings::raise(Finding finding) {
  alerts_.push_back(finding);
  if (finding.blocks) context_.respond_to(finding);
  context_.record().add_finding(std::move(finding));
}

void Findings::add(const Match& match, std::string_view place) {
  const Detector& detector = match.detector;
  const bool is_own = detector.secret != nullptr;
  const ScanMode mode = treatment(context_.rules(), context_.verdict(), match,
                                  *context_.target().host, context_.target().port);
  const bool blocks = weir::blocks(mode, match);
  if (mode == ScanMode::off || (seen_.size() >= kMaxFindings && (refusal_ || !blocks))) return;
  if (blocks) {
    refuse(Reason::secret_found,
           "its " + std::string(place) + " holds what must not leave: " + detector.name);
  }
  const std::string_view value = is_own ? detector.secret->value : match.value;
  if (fingerprinted_.contains(value)) return;
  if (value.size() <= kMaxTokenLength && fingerprinted_.size() < kMaxFindings)
    fingerprinted_.emplace(value);
  std::string print = fingerprint(value);
  if (!seen_.insert(print).second) return;
  // A conversation is sent again with every prompt.
  if (mode == ScanMode::block_own_secrets && !blocks &&
      !context_.client().accounts().is_first_alert(context_.client().party(), print)) {
    return;
  }
  std::string encoding(match.encoding);
  if (!encoding.empty() && !detector.encoding.empty()) encoding += '+';
  encoding += detector.encoding;
  raise({detector.name, encoding.empty() ? "plain" : encoding, std::string(place), std::move(print),
         blocks});
}

void Findings::add(ScanError error, std::string_view place) {
  if (error == ScanError::none || !context_.scans()) return;
  const std::string what = "its " + std::string(place);
  if (context_.scan_mode() == ScanMode::alert) {
    add_unreadable({}, place);
  } else if (error == ScanError::unreadable) {
    refuse(Reason::bad_request, what +
                                    " cannot be scanned, being damaged or in an encoding other "
                                    "than gzip, deflate, br and zstd");
  } else {
    refuse(Reason::over_limit, what + " expands past what can be scanned", 413);
  }
}

void Findings::add_unreadable(std::string_view encoding, std::string_view place) {
  if (seen_.insert("its " + std::string(place)).second)
    raise({"unreadable", std::string(encoding), std::string(place), {}});
}

void Findings::add_remote_tool(std::string_view what, std::string_view place, bool blocks) {
  std::string print = fingerprint(what);
  if (blocks || (seen_.size() < kMaxFindings && seen_.insert(print).second))
    raise({"remote-tool", "plain", std::string(place), std::move(print), blocks});
}

void Findings::add_foreign_credential(std::string_view value, std::string_view place,
                                      std::string_view advice) {
  refuse(Reason::foreign_credential,
         "its " + std::string(place) +
             " holds a credential other than the placeholder for this host" +
             (advice.empty() ? "" : "; ") + std::string(advice));
  raise({"foreign-credential", "plain", std::string(place), fingerprint(value), true});
}

}  // namespace weir
