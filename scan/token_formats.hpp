#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "scan/byte_set.hpp"

namespace weir {

// No format, and no admin's pattern, is matched over more than this.
inline constexpr size_t kMaxTokenLength = 320;
inline constexpr size_t kMinTokenLength = 20;

inline constexpr std::string_view kAwsKeyId = "aws-access-key-id";

// A well-known kind of key.
struct TokenFormat {
  std::string_view detector;
  std::string_view prefix;
  std::string_view rest;  // a TokenPattern
  // The domains, and the preset, in whose credential header the token is at home.
  std::string_view homes{};
  bool (*checksum_holds)(std::string_view token) = nullptr;
  // A token that touches one of these is part of something longer.
  const ByteSet* not_before = nullptr;
  const ByteSet* not_after = nullptr;
  bool in_names = true;  // false where its lower-case form could be an ordinary word
  size_t lead = 0;       // bytes of it before the prefix, where the vendor's mark stands inside
};

std::span<const TokenFormat> token_formats();

}  // namespace weir
