#pragma once

// The few vector operations that the scanner needs: AVX2 on x86-64, and NEON on arm64. Each loop
// that uses them has a plain twin, for other processors and for the end of a text.

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#if defined(__x86_64__)
#include <immintrin.h>
#define WEIR_VECTORISED [[gnu::target("avx2,bmi,bmi2")]]
#elif defined(__aarch64__)
#include <arm_neon.h>
#define WEIR_VECTORISED
#else
#error "weir is written for x86-64 and arm64"
#endif

namespace weir {

// A table with an entry for each value of half a byte.
using NibbleTable = std::array<uint8_t, 16>;

#if defined(__x86_64__)
inline constexpr size_t kLanes = 32;
inline bool has_vector_unit() {
  __builtin_cpu_init();
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
}
#else
inline constexpr size_t kLanes = 16;
inline bool has_vector_unit() { return true; }
#endif

// Only tests change it.
inline bool uses_vectors = has_vector_unit();

using Lanes = uint8_t __attribute__((vector_size(kLanes)));

WEIR_VECTORISED inline Lanes lanes_at(const char* text) {
  Lanes lanes;
  std::memcpy(&lanes, text, sizeof lanes);
  return lanes;
}

#if defined(__x86_64__)
WEIR_VECTORISED inline Lanes lanes_of(const NibbleTable& table) {
  return reinterpret_cast<Lanes>(_mm256_broadcastsi128_si256(std::bit_cast<__m128i>(table)));
}
// Each index is under 16.
WEIR_VECTORISED inline Lanes look_up(Lanes table, Lanes indexes) {
  return reinterpret_cast<Lanes>(
      _mm256_shuffle_epi8(reinterpret_cast<__m256i>(table), reinterpret_cast<__m256i>(indexes)));
}
// A bit for each lane that is 0.
WEIR_VECTORISED inline uint64_t zeros_in(Lanes lanes) {
  return static_cast<uint32_t>(_mm256_movemask_epi8(reinterpret_cast<__m256i>(lanes == 0)));
}
#else
inline Lanes lanes_of(const NibbleTable& table) { return vld1q_u8(table.data()); }
inline Lanes look_up(Lanes table, Lanes indexes) { return vqtbl1q_u8(table, indexes); }
inline uint64_t zeros_in(Lanes lanes) {
  const Lanes bits =
      vceqzq_u8(lanes) & Lanes{1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
  return vaddv_u8(vget_low_u8(bits)) | (uint64_t{vaddv_u8(vget_high_u8(bits))} << 8);
}
#endif

// The bits that both tables have for a byte: one by its low half, and one by its high half.
WEIR_VECTORISED inline Lanes look_up_halves(Lanes by_low, Lanes by_high, Lanes bytes) {
  return look_up(by_low, bytes & 15) & look_up(by_high, bytes >> 4);
}

}  // namespace weir
