// Vectorised conversion of runs of values between storage and compute types.
#pragma once

#include <cstring>

#ifdef __F16C__
#include <immintrin.h>
#endif

#include "core/numeric/dtype.hpp"

namespace mantissa::cpu {

inline constexpr Index convert_width = 8;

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

#ifdef __F16C__
inline void convert_vector(const Half* from, float* to) {
  _mm256_storeu_ps(to, _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from))));
}

inline void convert_vector(const float* from, Half* to) {
  _mm_storeu_si128(reinterpret_cast<__m128i*>(to),
                   _mm256_cvtps_ph(_mm256_loadu_ps(from), _MM_FROUND_TO_NEAREST_INT));
}

template <>
inline float convert_value<float, Half>(Half value) {
  return _cvtsh_ss(value.bits);
}
#endif

/// For short runs, as in im2col: the last vector overlaps the one before, so there is no tail.
template <class From, class To>
inline void convert_short(const From* from, To* to, Index count) {
  if (count < convert_width) {
    for (Index i = 0; i < convert_width - 1; ++i) {
      if (i < count) to[i] = convert_value<To>(from[i]);
    }
    return;
  }
  const Index last = count - convert_width;
  for (Index i = 0; i < last; i += convert_width) convert_vector(from + i, to + i);
  convert_vector(from + last, to + last);
}

/// The two runs must not overlap.
template <class From, class To>
inline void convert(const From* from, To* to, Index count) {
  if constexpr (std::is_same_v<From, Half> || std::is_same_v<To, Half>) {
    convert_short(from, to, count);
  } else {
#pragma omp simd
    for (Index i = 0; i < count; ++i) to[i] = value_cast<To>(from[i]);
  }
}

}  // namespace mantissa::cpu
