// Vectorised sums and exponentials over one row. The order of each sum is fixed, whatever the
// row's alignment.
#pragma once

#include <Eigen/Core>

#include <array>
#include <numbers>

#include "core/base/index.hpp"

namespace mantissa::cpu {

/// Sums and exponentials go through a row in blocks of so many values.
inline constexpr Index row_block = 16;

template <class T>
using RowBlock = Eigen::Array<T, row_block, 1>;

template <class T, class Term>
T row_sum(Index count, const Term& term) {
  RowBlock<T> sums = RowBlock<T>::Zero();
  Index i = 0;
  for (; i + row_block <= count; i += row_block) {
    RowBlock<T> terms;
#pragma omp simd
    for (Index lane = 0; lane < row_block; ++lane) terms.data()[lane] = term(i + lane);
    sums += terms;
  }
  T total = sums.sum();
  for (; i < count; ++i) total += term(i);
  return total;
}

/// It may ignore NaN, which then shows in the sum of the exponentials.
template <class T>
T row_max(const T* values, Index count) {
  RowBlock<T> greatest = RowBlock<T>::Constant(-std::numeric_limits<T>::infinity());
  Index i = 0;
  for (; i + row_block <= count; i += row_block)
    greatest = greatest.max(Eigen::Map<const RowBlock<T>>(values + i));
  T largest = greatest.maxCoeff();
  for (; i < count; ++i) largest = std::max(largest, values[i]);
  return largest;
}

/// y = function(x), a vector at a time. The last values are padded to a whole one, so that no
/// result depends on its place in the row. The two may be the same run.
template <class T, class Function>
[[gnu::flatten]] void map_vectors(const T* x, T* y, Index count, const Function& function) {
  namespace eigen = Eigen::internal;
  using Vector = eigen::packet_traits<T>::type;
  constexpr Index lanes = eigen::packet_traits<T>::size;
  Index i = 0;
  for (; i + lanes <= count; i += lanes)
    eigen::pstoreu(y + i, function(eigen::ploadu<Vector>(x + i)));
  if (i == count) return;
  std::array<T, lanes> last{};
  std::copy(x + i, x + count, last.begin());
  eigen::pstoreu(last.data(), function(eigen::ploadu<Vector>(last.data())));
  std::copy_n(last.begin(), count - i, y + i);
}

/// Eigen's exp stops near the smallest normal number, but a masked score must give exactly zero.
template <class Vector>
Vector exp_or_zero(Vector exponents) {
  namespace eigen = Eigen::internal;
  using T = eigen::unpacket_traits<Vector>::type;
  constexpr T floor = std::numeric_limits<T>::min_exponent * std::numbers::ln2_v<T>;
  const Vector vanishes = eigen::pcmp_lt(exponents, eigen::pset1<Vector>(floor));
  // Subnormal results are slow, so they are not computed at all.
  return eigen::pandnot(eigen::pexp(eigen::pandnot(exponents, vanishes)), vanishes);
}

/// y = exp(x - shift)
template <class T>
void row_exp(const T* x, T shift, T* y, Index count) {
  map_vectors(x, y, count, [shift](auto values) { return exp_or_zero(values - shift); });
}

}  // namespace mantissa::cpu
