// The terms that the inner kernel multiplies: single values, or pairs of BF16 values.
#pragma once

#include <cstdint>
#include <type_traits>

#include "core/base/index.hpp"

namespace mantissa::cpu {

/// Two values that AVX512-BF16 multiplies and adds to one sum. The first is the lower half.
struct Bf16Pair {
  std::uint32_t bits;
};

/// E is float, double or `Bf16Pair`.
template <class E>
inline constexpr bool is_pair = std::is_same_v<E, Bf16Pair>;

template <class E>
using SumOf = std::conditional_t<is_pair<E>, float, E>;

template <class E>
inline constexpr Index values_per_term = is_pair<E> ? 2 : 1;

/// An odd value out is paired with a zero.
template <class E>
constexpr Index terms_in(Index values) {
  return ceil_div(values, values_per_term<E>);
}

}  // namespace mantissa::cpu
