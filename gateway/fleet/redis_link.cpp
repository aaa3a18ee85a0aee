#include "gateway/fleet/redis_link.hpp"

#include <hiredis/hiredis.h>

#include <span>

#include "base/text.hpp"

namespace weir {
namespace {

std::string on_the_wire(const RedisLink::Command& command) {
  std::vector<const char*> words;
  std::vector<size_t> sizes;
  for (const std::string& word : command) {
    words.push_back(word.data());
    sizes.push_back(word.size());
  }
  char* text = nullptr;
  const auto size =
      redisFormatCommandArgv(&text, static_cast<int>(words.size()), words.data(), sizes.data());
  if (size < 0) throw std::bad_alloc();
  const std::unique_ptr<char, decltype(&redisFreeCommand)> owner(text, redisFreeCommand);
  return {text, static_cast<size_t>(size)};
}

void flatten(const redisReply& reply, RedisLink::Reply& into) {
  const std::string text = reply.str != nullptr ? std::string(reply.str, reply.len) : "";
  if (reply.type == REDIS_REPLY_ERROR) throw std::runtime_error(printable(text.substr(0, 200)));
  if (reply.type == REDIS_REPLY_ARRAY) {
    for (const redisReply* part : std::span(reply.element, reply.elements)) flatten(*part, into);
  } else {
    into.push_back(reply.type == REDIS_REPLY_INTEGER ? std::to_string(reply.integer) : text);
  }
}

}  // namespace

LedgerAddress LedgerAddress::parse(std::string_view url) {
  constexpr uint16_t kUsualPort = 6379;
  const std::string scheme = to_lower(take_until(url, ':'));
  const bool has_scheme = (scheme == "redis" || scheme == "rediss") && url.starts_with("//");
  url.remove_prefix(has_scheme ? 2 : url.size());
  const size_t at = url.rfind('@');
  std::string_view login = url.substr(0, at == std::string_view::npos ? 0 : at);
  url.remove_prefix(at + 1);
  const auto server = Authority::parse(take_until(url, '/'));
  if (!server || (!url.empty() && !parse_decimal(url))) {
    throw InputError(
        "write redis://HOST:PORT, or rediss://:PASSWORD@HOST:PORT for TLS and a password");
  }
  const bool has_user = login.find(':') != std::string_view::npos;
  const std::string user = has_user ? percent_decoded(take_until(login, ':')) : "";
  return {{server->host, server->port.value_or(kUsualPort)},
          scheme == "rediss",
          user,
          percent_decoded(login),
          std::string(url)};
}

RedisLink::RedisLink(const LedgerAddress& address, const std::vector<Endpoint>& endpoints,
                     const TlsClient* tls, ServiceLink::Deadline deadline)
    : link_(address.server.host, endpoints, tls, deadline),
      reader_(redisReaderCreate(), redisReaderFree) {
  if (!reader_) throw std::bad_alloc();
  std::vector<Command> greeting;
  if (!address.user.empty()) {
    greeting.push_back({"AUTH", address.user, address.password});
  } else if (!address.password.empty()) {
    greeting.push_back({"AUTH", address.password});
  }
  if (!address.database.empty()) greeting.push_back({"SELECT", address.database});
  run(greeting, deadline);
}

RedisLink::Reply RedisLink::read_reply(ServiceLink::Deadline deadline) {
  for (;;) {
    void* raw = nullptr;
    if (redisReaderGetReply(reader_.get(), &raw) != REDIS_OK)
      throw std::runtime_error("it does not answer as Redis does");
    if (const std::unique_ptr<void, decltype(&freeReplyObject)> owner(raw, freeReplyObject);
        owner) {
      Reply reply;
      flatten(*static_cast<const redisReply*>(raw), reply);
      return reply;
    }
    Buffer bytes;
    link_.read(bytes, deadline);
    const std::string_view read = bytes.view();
    redisReaderFeed(reader_.get(), read.data(), read.size());
  }
}

std::vector<RedisLink::Reply> RedisLink::run(const std::vector<Command>& commands,
                                             ServiceLink::Deadline deadline) {
  std::string bytes;
  for (const Command& command : commands) bytes += on_the_wire(command);
  link_.write(bytes, deadline);
  std::vector<Reply> replies;
  while (replies.size() < commands.size()) replies.push_back(read_reply(deadline));
  return replies;
}

}  // namespace weir
