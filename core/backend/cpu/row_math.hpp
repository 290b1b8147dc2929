// Vectorised sums and exponentials over one row. The order of each sum is fixed, whatever the
// row's alignment.
#pragma once

#include <Eigen/Core>

#include <array>
#include <numeric>

#include "core/base/index.hpp"

namespace mantissa::cpu {

template <class T, class Term>
T row_sum(Index count, const Term& term) {
  constexpr Index lanes = 16;
  std::array<T, lanes> sums{};
  Index i = 0;
  for (; i + lanes <= count; i += lanes) {
#pragma omp simd
    for (Index lane = 0; lane < lanes; ++lane) sums[lane] += term(i + lane);
  }
  for (Index lane = 0; i < count; ++i) sums[lane++] += term(i);
  for (Index half = lanes / 2; half > 0; half /= 2) {
    for (Index lane = 0; lane < half; ++lane) sums[lane] += sums[lane + half];
  }
  return sums[0];
}

/// It ignores NaN, which then shows in the sum of the exponentials.
template <class T>
T row_max(const T* values, Index count) {
  T largest = -std::numeric_limits<T>::infinity();
#pragma omp simd reduction(max : largest)
  for (Index i = 0; i < count; ++i) largest = values[i] > largest ? values[i] : largest;
  return largest;
}

/// y = exp(x - shift). The two may be the same run.
template <class T>
void row_exp(const T* x, T shift, T* y, Index count) {
  using Block = Eigen::Array<T, 16, 1>;
  // Eigen's exp stops at the smallest normal number, but a masked score must give exactly zero.
  const T floor = std::log(std::numeric_limits<T>::min());
  for_each_piece({0, count}, Block::SizeAtCompileTime, [&](Range piece) {
    Block exponents = Block::Zero();
    for (Index i = 0; i < piece.size(); ++i) exponents[i] = x[piece.begin + i] - shift;
    const Block powers = exponents.exp();
    for (Index i = 0; i < piece.size(); ++i)
      y[piece.begin + i] = exponents[i] < floor ? T{0} : powers[i];
  });
}

}  // namespace mantissa::cpu
