// A closed loop of clients, one a thread, that can go through CONNECT and checks every reply.
// It reads a line of JSON settings, warms up, prints an empty line, and waits for one in turn.
// At the end it prints: count, p50 and p99 in seconds.

#include <fcntl.h>

#include <algorithm>
#include <barrier>
#include <chrono>
#include <iostream>
#include <thread>

#include <nlohmann/json.hpp>
#include <openssl/ssl.h>

#include "base/base64.hpp"
#include "base/wire_reader.hpp"
#include "net/port_forwarding.hpp"

namespace weir {
namespace {

struct Load {
  std::string address;
  std::string connect;  // the target of a CONNECT, if one is needed
  std::string roots;    // a file; with one, TLS is spoken
  std::string group;    // for its key exchange
  std::string request;  // in base64
  std::string answer;   // how the reply must start
  size_t body = 0;      // its length; 0 where it ends with the connection
  bool reconnects = false;
  size_t clients = 1;
  size_t streams = 0;  // with any, it speaks HTTP/2, and the request is a block of fields
  double seconds = 1;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Load, address, connect, roots, group, request,
                                                answer, body, reconnects, clients, streams,
                                                seconds)  // NOLINT

void insist(bool condition, const char* what) {
  if (condition) return;
  std::cerr << "load: " << what << '\n';
  std::_Exit(1);
}

class Peer {
 public:
  Peer(const Load& load, SSL_CTX* tls) : socket_(connect_briefly(Endpoint::parse(load.address))) {
    insist(socket_ && ::fcntl(socket_.get(), F_SETFL, 0) == 0, "cannot connect");
    if (!load.connect.empty()) {
      send("CONNECT " + load.connect + " HTTP/1.1\r\nHost: " + load.connect + "\r\n\r\n");
      insist(receive().substr(8).starts_with(" 200"), "CONNECT was refused");
    }
    if (tls == nullptr) return;
    session_.reset(SSL_new(tls));
    SSL_set_fd(session_.get(), socket_.get());
    SSL_ctrl(session_.get(), SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, name_.data());
    constexpr std::array<unsigned char, 3> kHttp2 = {2, 'h', '2'};
    if (load.streams > 0) SSL_set_alpn_protos(session_.get(), kHttp2.data(), kHttp2.size());
    insist(SSL_connect(session_.get()) == 1, "the TLS handshake failed");
  }

  void send(std::string_view bytes) {
    size_t count = 0;
    insist(session_ ? SSL_write_ex(session_.get(), bytes.data(), bytes.size(), &count) == 1
                    : write_all(socket_.get(), bytes),
           "cannot send");
  }

  std::string_view receive() {
    static thread_local std::string room(size_t{1} << 20, '\0');
    const ssize_t count = session_ ? SSL_read(session_.get(), room.data(), 1 << 20)
                                   : ::read(socket_.get(), room.data(), room.size());
    return {room.data(), static_cast<size_t>(std::max<ssize_t>(count, 0))};
  }

 private:
  Fd socket_;
  std::string name_ = "ok.test";
  std::unique_ptr<SSL, decltype(&SSL_free)> session_{nullptr, SSL_free};
};

void read_reply(Peer& peer, const Load& load) {
  std::string start;
  while (start.find("\r\n\r\n") == std::string::npos) {
    const std::string_view more = peer.receive();
    insist(!more.empty(), "the reply has no head");
    start += more;
  }
  insist(start.starts_with(load.answer), "the reply is not the one expected");
  size_t size = start.size() - start.find("\r\n\r\n") - 4;
  for (size_t more = 1; more > 0 && (load.body == 0 || size < load.body); size += more)
    more = peer.receive().size();
  insist(load.body == 0 || size == load.body, "the body has the wrong length");
}

// Sends a batch of requests, and reads until all have been answered.
class Http2Client {
 public:
  void ask(Peer& peer, const Load& load, const std::string& fields) {
    if (next_stream_ == 1) {
      out_ = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
      add_frame(kSettings, 0, 0, "");
      add_frame(kWindowUpdate, 0, 0, std::string("\x7f\0\0\0", 4));
    }
    for (size_t i = 0; i < load.streams; ++i, next_stream_ += 2)
      add_frame(kHeaders, kEndStream | kEndHeaders, next_stream_, fields);
    peer.send(std::exchange(out_, {}));
    for (ended_ = size_ = 0; ended_ < load.streams;) {
      const std::string_view more = peer.receive();
      insist(!more.empty(), "the connection has ended");
      for (in_ += more; take_frame();) {
      }
    }
    insist(size_ == load.streams * load.body, "the bodies have the wrong length");
  }

 private:
  static constexpr unsigned kData = 0;
  static constexpr unsigned kHeaders = 1;
  static constexpr unsigned kSettings = 4;
  static constexpr unsigned kWindowUpdate = 8;
  static constexpr unsigned kEndStream = 1;  // on settings, their acknowledgement
  static constexpr unsigned kEndHeaders = 4;

  void add_frame(unsigned type, unsigned flags, uint64_t stream, const std::string& payload) {
    append_number(out_, (payload.size() << 16) | (type << 8) | flags, 5);
    append_number(out_, stream, 4);
    out_ += payload;
  }
  bool take_frame() {
    WireReader reader(in_);
    const size_t size = reader.number(3);
    const uint64_t type = reader.number(1);
    const bool ends = (reader.number(1) & kEndStream) != 0;
    reader.number(4);
    const std::string_view payload = reader.bytes(size);
    if (!reader.ok()) return false;
    // 200 has a byte of its own, which a change of the table's size may precede.
    insist(type != kHeaders || payload.substr(0, 4).find('\x88') < 4, "the status is not 200");
    if (type == kSettings && !ends) add_frame(kSettings, kEndStream, 0, "");
    if (type == kData) size_ += size;
    if (type == kData && ends) ++ended_;
    in_.erase(0, in_.size() - reader.left());
    return true;
  }

  std::string in_;
  std::string out_;
  uint64_t next_stream_ = 1;
  size_t ended_ = 0;
  size_t size_ = 0;
};

std::vector<double> run_client(const Load& load, SSL_CTX* tls, std::barrier<>& together) {
  const std::string request = from_base64(load.request).value();
  std::optional<Peer> peer;
  Http2Client http2;
  const auto ask = [&] {
    if (!peer || load.reconnects) peer.emplace(load, tls);
    if (load.streams > 0) {
      http2.ask(*peer, load, request);
    } else {
      peer->send(request);
      read_reply(*peer, load);
    }
  };
  // Handshakes have rows of their own, and would fill most of a short round.
  if (!load.reconnects) ask();
  together.arrive_and_wait();
  together.arrive_and_wait();
  const auto end = Clock::now() + std::chrono::duration<double>(load.seconds);
  std::vector<double> latencies;
  for (auto start = Clock::now(); start < end; start = Clock::now()) {
    ask();
    latencies.insert(latencies.end(), std::max<size_t>(load.streams, 1),
                     std::chrono::duration<double>(Clock::now() - start).count());
  }
  return latencies;
}

void run_load(Load load) {
  SSL_CTX* tls = load.roots.empty() ? nullptr : SSL_CTX_new(TLS_client_method());
  if (tls != nullptr) {
    insist(SSL_CTX_load_verify_file(tls, load.roots.c_str()) == 1, "cannot read the roots");
    insist(SSL_CTX_set1_groups_list(tls, load.group.data()) == 1, "there is no such group");
    SSL_CTX_set_verify(tls, SSL_VERIFY_PEER, nullptr);
  }
  std::vector<std::vector<double>> results(load.clients);
  {
    std::barrier<> together(std::ssize(results) + 1);
    std::vector<std::jthread> clients;
    clients.reserve(results.size());
    for (auto& result : results)
      clients.emplace_back([&] { result = run_client(load, tls, together); });
    together.arrive_and_wait();
    std::cout << '\n' << std::flush;
    std::cin.get();
    together.arrive_and_wait();
  }
  SSL_CTX_free(tls);
  std::vector<double> all;
  for (const auto& result : results) all.insert(all.end(), result.begin(), result.end());
  std::ranges::sort(all);
  std::cout << all.size() << ' ' << all.at(all.size() / 2) << ' ' << all.at(all.size() * 99 / 100)
            << '\n';
}

}  // namespace
}  // namespace weir

int main() try {
  std::string settings;
  std::getline(std::cin, settings);
  weir::run_load(nlohmann::json::parse(settings));
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
