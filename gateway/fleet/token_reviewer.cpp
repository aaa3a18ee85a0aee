#include "gateway/fleet/token_reviewer.hpp"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "base/base64.hpp"
#include "base/digest.hpp"
#include "base/files.hpp"
#include "certs/roots.hpp"
#include "gateway/fleet/service_link.hpp"
#include "http/http1_body.hpp"
#include "http/http1_writer.hpp"

namespace weir {
namespace {

using Json = nlohmann::json;
using Outcome = TokenReviewer::Review::Outcome;
using std::chrono::seconds;

// An answer is renewed in the background from the first, and is not used past the second.
constexpr auto kRenewAfter = seconds(60);
constexpr auto kReviewLasts = seconds(120);
constexpr auto kRejectionLasts = seconds(10);
constexpr auto kFailureLasts = seconds(1);
constexpr size_t kMaxQueued = 1024;
constexpr ptrdiff_t kMaxQueuedForAddress = 4;
constexpr size_t kMaxRemembered = 200'000;

Json claims_of(std::string_view token) {
  constexpr size_t kMaxToken = 8192;
  const std::vector<std::string_view> parts = split(token, '.');
  if (token.size() > kMaxToken || parts.size() != 3) return {};
  std::string text(parts[1]);
  std::ranges::replace(text, '-', '+');
  std::ranges::replace(text, '_', '/');
  text.append((4 - (text.size() % 4)) % 4, '=');
  return Json::parse(from_base64(text).value_or(""), nullptr, false);
}

std::string account_of(std::string_view user) {
  constexpr std::string_view kPrefix = "system:serviceaccount:";
  if (!user.starts_with(kPrefix)) return {};
  return replaced_everywhere(user.substr(kPrefix.size()), ":", "/");
}

std::string body_of_answer(ServiceLink& link, ServiceLink::Deadline deadline) {
  constexpr size_t kMaxAnswer = size_t{1} << 20;
  Buffer in;
  HeadReader reader;
  ResponseHead head;
  Parsed parsed;
  while (!parsed.is_done() && !parsed.failed()) {
    link.read(in, deadline);
    parsed = reader.read_response(in.view(), head, false);
  }
  if (parsed.is_done() && head.status / 100 != 2) {
    throw std::runtime_error(
        "it answered " + std::to_string(head.status) +
        (head.status == 403 ? ", so weir's service account may not create tokenreviews" : ""));
  }
  in.consume(parsed.used);
  std::string body;
  for (BodyDecoder decoder(head); !parsed.failed() && body.size() < kMaxAnswer;) {
    const BodyDecoder::Piece piece = decoder.next(in.view());
    parsed = piece.parsed;
    body += piece.data;
    in.consume(parsed.used);
    if (parsed.is_done()) return body;
    if (parsed.used == 0 && !parsed.failed()) link.read(in, deadline);
  }
  throw std::runtime_error("its answer cannot be read");
}

TokenReviewer::Review review_in(const Json& status) {
  // A server that knows nothing of audiences leaves them out, and has then checked its own.
  if (!status.value("authenticated", false) ||
      std::ranges::count(status.value("audiences", std::vector<std::string>()),
                         TokenReviewer::kAudience) == 0) {
    return {Outcome::rejected,
            {},
            "the cluster does not accept its token: it has expired, its pod is gone, or its "
            "audience is not weir"};
  }
  const Json& user = status.at("user");
  const std::string account = account_of(user.value("username", ""));
  const auto extra = [&](const std::string& key) {
    return user.value(Json::json_pointer("/extra/authentication.kubernetes.io~1" + key + "/0"), "");
  };
  const size_t slash = account.find('/');
  return {Outcome::accepted,
          {{},
           account.substr(0, slash),
           account.substr(slash + 1),
           extra("pod-name"),
           extra("pod-uid")}};
}

}  // namespace

std::string TokenReviewer::claimed_account(std::string_view token) {
  const Json claims = claims_of(token);
  const auto subject = claims.find("sub");
  return subject != claims.end() && subject->is_string() ? account_of(subject->get<std::string>())
                                                         : "";
}

TokenReviewer::TokenReviewer(ClusterAccess access)
    : access_(std::move(access)), tls_(read_roots(access_.account_folder / "ca.crt")) {
  constexpr size_t kThreads = 4;
  while (threads_.size() < kThreads)
    threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
}

TokenReviewer::Review TokenReviewer::review(const std::string& token, const IpAddress& source) {
  const std::string digest = sha256_hex(token);
  const Time now = std::chrono::steady_clock::now();
  const std::lock_guard lock(mutex_);
  if (now > next_sweep_) {
    next_sweep_ = now + kRejectionLasts;
    std::erase_if(entries_, [&](const auto& entry) {
      return !entry.second.is_queued && entry.second.review.until < now;
    });
  }
  if (!entries_.contains(digest) &&
      (queue_.size() >= kMaxQueued || entries_.size() >= kMaxRemembered)) {
    return {Outcome::unavailable, {}, "too many tokens are waiting for the cluster's review"};
  }
  // Anyone can make up tokens, so each address waits its turn.
  const auto known = entries_.find(digest);
  const bool is_renewal =
      known != entries_.end() && known->second.review.outcome == Outcome::accepted;
  if (!is_renewal && std::ranges::count(queue_, source, [](const auto& each) {
                       return each.second;
                     }) >= kMaxQueuedForAddress)
    return known != entries_.end() && now < known->second.review.until ? known->second.review
                                                                       : Review();
  Entry& entry = entries_[digest];
  if (now >= entry.renew_at && !std::exchange(entry.is_queued, true)) {
    queue_.emplace(is_renewal ? queue_.begin() : queue_.end(), token,
                   is_renewal ? IpAddress() : source);
    has_work_.notify_one();
  }
  return now < entry.review.until ? entry.review : Review();
}

void TokenReviewer::work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (has_work_.wait(lock, stop, [&] { return !queue_.empty(); }) && !stop.stop_requested()) {
    const std::string token = std::move(queue_.front().first);
    queue_.pop_front();
    lock.unlock();
    Review review = ask_the_cluster(token);
    const Time now = std::chrono::steady_clock::now();
    lock.lock();
    Entry& entry = entries_[sha256_hex(token)];
    entry.is_queued = false;
    entry.renew_at = std::min(review.until, now + kRenewAfter);
    // An earlier answer stands for its time, if the cluster is only out of reach.
    if (review.outcome != Outcome::unavailable || entry.review.until < now)
      entry.review = std::move(review);
  }
}

TokenReviewer::Review TokenReviewer::ask_the_cluster(const std::string& token) const {
  const auto deadline = std::chrono::steady_clock::now() + seconds(5);
  Review review;
  auto lasts = kRejectionLasts;
  try {
    const std::string body = Json{{"apiVersion", "authentication.k8s.io/v1"},
                                  {"kind", "TokenReview"},
                                  {"spec", {{"token", token}, {"audiences", {kAudience}}}}}
                                 .dump(-1, ' ', true, Json::error_handler_t::replace);
    RequestHead head;
    head.method = "POST";
    head.target = "/apis/authentication.k8s.io/v1/tokenreviews";
    // Read each time, since the kubelet replaces it.
    const std::string own_token = read_file(access_.account_folder / "token", 1);
    head.fields.add("Authorization", "Bearer " + std::string(trim(own_token)));
    head.fields.add("Content-Type", "application/json");
    head.framing = Framing::sized;
    head.content_length = body.size();
    Buffer request;
    Http1Writer().request_head(request, head, access_.api.text());
    request.append(body);
    ServiceLink link(access_.api.host, ServiceLink::look_up(access_.api), &tls_, deadline);
    link.write(request.view(), deadline);
    review = review_in(Json::parse(body_of_answer(link, deadline)).at("status"));
    if (review.outcome == Outcome::accepted) {
      const seconds left(claims_of(token).value("exp", int64_t{0}) - std::time(nullptr));
      lasts = std::clamp(left, kFailureLasts, kReviewLasts);
    }
  } catch (const Json::exception&) {
    // Its words would quote the answer, which repeats the token.
    review = {Outcome::unavailable, {}, "the cluster's review of its token cannot be read"};
  } catch (const std::runtime_error& error) {
    review = {Outcome::unavailable,
              {},
              std::string("the cluster cannot be asked about its token: ") + error.what()};
  }
  if (review.outcome == Outcome::unavailable) lasts = kFailureLasts;
  review.until = std::chrono::steady_clock::now() + lasts;
  return review;
}

}  // namespace weir
