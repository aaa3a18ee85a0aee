#pragma once

#include <chrono>
#include <cstddef>

namespace weir {

// docs/limits.md lists these for admins.

// From the first byte of a request head or ClientHello to its last.
inline constexpr auto kHeadTimeLimit = std::chrono::seconds(30);
// For a body that must be whole before its head can leave.
inline constexpr auto kWholeBodyTimeLimit = std::chrono::minutes(5);
// Of an upload that the rules refuse, so much is scanned as comes in this time.
inline constexpr size_t kMaxRefusedUpload = size_t{1} << 20;
inline constexpr auto kRefusedUploadTimeLimit = std::chrono::seconds(1);
// A client connection with no request on it.
inline constexpr auto kKeepAliveLimit = std::chrono::minutes(5);
// A tunnel or an exchange on which no byte moves. A model may think for an hour.
inline constexpr auto kSilenceLimit = std::chrono::hours(2);
// The same, where one side has closed.
inline constexpr auto kHalfClosedLimit = std::chrono::minutes(30);
// Looking a name up and connecting to one of its addresses.
inline constexpr auto kDialTimeLimit = std::chrono::seconds(15);
// How long one address has before the next is tried beside it (RFC 8305).
inline constexpr auto kDialStagger = std::chrono::milliseconds(200);
// Shorter than most origins' own limit, so that a pooled connection is rarely stale.
inline constexpr auto kPooledIdleLimit = std::chrono::seconds(30);
inline constexpr size_t kMaxPooledPerThread = 4096;
// On each thread, so that one sandbox cannot take the others' room.
inline constexpr size_t kMaxPooledPerSandbox = 1024;
// Connections, and streams, past a sandbox's share that are kept until their 429 has been read.
inline constexpr unsigned kMaxLingeringRefusals = 64;

// The log says so when the end of an open request body has waited this long for more.
inline constexpr auto kLongHold = std::chrono::seconds(3);

// A request that an HTTP/2 origin turns down unread is sent again, if its body is this small.
inline constexpr size_t kMaxReplaySize = size_t{64} * 1024;
inline constexpr unsigned kMaxResends = 3;
// Those after this many, to one request, are dropped.
inline constexpr unsigned kMaxInterimResponses = 100;
// For a response to go on, after its client has ended TLS.
inline constexpr auto kAfterCloseNotifyLimit = std::chrono::seconds(2);

}  // namespace weir
