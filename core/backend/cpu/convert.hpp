// Vectorised conversion of runs of values between storage and compute types.
#pragma once

#include <array>
#include <cstring>

#ifdef __F16C__
#include <immintrin.h>
#endif

#include "core/numeric/dtype.hpp"

namespace mantissa::cpu {

#ifdef __AVX512F__
inline constexpr Index convert_width = 16;
#else
inline constexpr Index convert_width = 8;
#endif

/// Converts exactly `convert_width` values.
template <class From, class To>
inline void convert_vector(const From* from, To* to) {
  if constexpr (std::is_same_v<From, To>) {
    std::memcpy(to, from, convert_width * sizeof(To));
  } else {
#pragma omp simd
    for (Index i = 0; i < convert_width; ++i) to[i] = value_cast<To>(from[i]);
  }
}

template <class To, class From>
inline To convert_value(From value) {
  return value_cast<To>(value);
}

/// Rounds exactly `convert_width` values as storing them in S would.
template <class S, class T>
inline void round_vector(T* values, std::type_identity<S> /*storage*/) {
  std::array<S, convert_width> stored;
  convert_vector(values, stored.data());
  convert_vector(stored.data(), values);
}

#ifdef __AVX512F__
/// `BFloat16`'s rounding, with the result in the upper halves. The instruction for it would flush
/// subnormals.
inline __m512i rounded_to_upper_halves(__m512 values) {
  const __m512i bits = _mm512_castps_si512(values);
  const __m512i is_odd = _mm512_and_si512(_mm512_srli_epi32(bits, 16), _mm512_set1_epi32(1));
  return _mm512_mask_add_epi32(_mm512_set1_epi32(0x7fc00000),
                               _mm512_cmp_ps_mask(values, values, _CMP_ORD_Q), bits,
                               _mm512_add_epi32(is_odd, _mm512_set1_epi32(0x7fff)));
}

inline void convert_vector(const BFloat16* from, float* to) {
  _mm512_storeu_si512(to, _mm512_slli_epi32(_mm512_cvtepu16_epi32(_mm256_loadu_epi16(from)), 16));
}

inline void convert_vector(const float* from, BFloat16* to) {
  const __m512i halves = _mm512_srli_epi32(rounded_to_upper_halves(_mm512_loadu_ps(from)), 16);
  _mm256_storeu_epi16(to, _mm512_cvtepi32_epi16(halves));
}

inline void round_vector(float* values, std::type_identity<BFloat16> /*storage*/) {
  _mm512_storeu_si512(values, _mm512_and_si512(rounded_to_upper_halves(_mm512_loadu_ps(values)),
                                               _mm512_set1_epi32(~0xffff)));
}

inline void round_vector(float* values, std::type_identity<Half> /*storage*/) {
  _mm512_storeu_ps(
      values, _mm512_cvtph_ps(_mm512_cvtps_ph(_mm512_loadu_ps(values), _MM_FROUND_TO_NEAREST_INT)));
}

inline void convert_vector(const Half* from, float* to) {
  _mm512_storeu_ps(to, _mm512_cvtph_ps(_mm256_loadu_epi16(from)));
}

inline void convert_vector(const float* from, Half* to) {
  _mm256_storeu_epi16(to, _mm512_cvtps_ph(_mm512_loadu_ps(from), _MM_FROUND_TO_NEAREST_INT));
}
#elif defined(__AVX2__)
/// `BFloat16`'s rounding, with the result in the upper halves.
inline __m256i rounded_to_upper_halves(__m256 values) {
  const __m256i bits = _mm256_castps_si256(values);
  const __m256i is_odd = _mm256_and_si256(_mm256_srli_epi32(bits, 16), _mm256_set1_epi32(1));
  const __m256i rounded =
      _mm256_add_epi32(bits, _mm256_add_epi32(is_odd, _mm256_set1_epi32(0x7fff)));
  return _mm256_blendv_epi8(rounded, _mm256_set1_epi32(0x7fc00000),
                            _mm256_castps_si256(_mm256_cmp_ps(values, values, _CMP_UNORD_Q)));
}

inline void convert_vector(const BFloat16* from, float* to) {
  const __m256i wide =
      _mm256_cvtepu16_epi32(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from)));
  _mm256_storeu_ps(to, _mm256_castsi256_ps(_mm256_slli_epi32(wide, 16)));
}

inline void convert_vector(const float* from, BFloat16* to) {
  const __m256i halves = _mm256_srli_epi32(rounded_to_upper_halves(_mm256_loadu_ps(from)), 16);
  _mm_storeu_si128(
      reinterpret_cast<__m128i*>(to),
      _mm_packus_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1)));
}

inline void round_vector(float* values, std::type_identity<BFloat16> /*storage*/) {
  const __m256i rounded = rounded_to_upper_halves(_mm256_loadu_ps(values));
  _mm256_storeu_ps(values,
                   _mm256_castsi256_ps(_mm256_and_si256(rounded, _mm256_set1_epi32(~0xffff))));
}

inline void round_vector(float* values, std::type_identity<Half> /*storage*/) {
  _mm256_storeu_ps(
      values, _mm256_cvtph_ps(_mm256_cvtps_ph(_mm256_loadu_ps(values), _MM_FROUND_TO_NEAREST_INT)));
}

inline void convert_vector(const Half* from, float* to) {
  _mm256_storeu_ps(to, _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from))));
}

inline void convert_vector(const float* from, Half* to) {
  _mm_storeu_si128(reinterpret_cast<__m128i*>(to),
                   _mm256_cvtps_ph(_mm256_loadu_ps(from), _MM_FROUND_TO_NEAREST_INT));
}
#endif

#ifdef __F16C__
template <>
inline float convert_value<float, Half>(Half value) {
  return _cvtsh_ss(value.bits);
}
#endif

/// The last vector overlaps the one before, so there is no tail.
template <class From, class To>
inline void convert_by_vectors(const From* from, To* to, Index count) {
  if (count < convert_width) {
    for (Index i = 0; i < convert_width - 1; ++i) {
      if (i < count) to[i] = convert_value<To>(from[i]);
    }
    return;
  }
  const Index last = count - convert_width;
#pragma GCC unroll 4
  for (Index i = 0; i < last; i += convert_width) convert_vector(from + i, to + i);
  convert_vector(from + last, to + last);
}

/// The two runs must not overlap.
template <class From, class To>
inline void convert(const From* from, To* to, Index count) {
  if constexpr (sizeof(From) == 2 || sizeof(To) == 2) {
    convert_by_vectors(from, to, count);
  } else {
#pragma omp simd
    for (Index i = 0; i < count; ++i) to[i] = value_cast<To>(from[i]);
  }
}

}  // namespace mantissa::cpu
