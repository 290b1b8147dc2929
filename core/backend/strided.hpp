// Parts of tensors that ops walk in any order: transposed, sliced or broadcast.
#pragma once

#include <span>
#include <vector>

#include "core/backend/tensor.hpp"

namespace mantissa {

inline constexpr int max_rank = 8;

/// Where each position of an op's extents lies in a tensor, counted in elements. With no tensor, it
/// is one constant everywhere.
struct Strided {
  TensorId tensor = no_tensor;
  std::vector<Index> strides;  ///< Zero along an axis that is broadcast.
  Index offset = 0;
  double constant = 0;

  static Strided of_constant(double value) { return {.constant = value}; }
};

/// Axes, from the one that changes most slowly.
using AxisOrder = std::vector<std::size_t>;

/// The order in which these strides run through memory.
AxisOrder memory_order(std::span<const Index> strides);

/// The strides of a tensor with no gaps, whose axes lie in this order.
std::vector<Index> dense_strides(std::span<const Index> extents, const AxisOrder& order);
std::vector<Index> row_major_strides(std::span<const Index> extents);

/// A `Strided` along some axes, with as few of them as can describe it, and at least one. The
/// fastest comes first.
struct Walk {
  Walk(std::span<const Index> all_extents, const AxisOrder& axes, const Strided& of);

  Index count() const;
  /// The element that the walk comes to at this position.
  Index at(Index position) const;

  int rank = 0;
  std::array<Index, max_rank> extents{}, strides{};
  Index offset = 0;
};

/// The axes that a reduction keeps and those that it sums over, each in the input's memory order.
struct ReducedAxes {
  ReducedAxes(std::span<const Index> extents, const Strided& x, const Strided& out);

  AxisOrder kept, reduced;
  bool reduces_innermost = false;
};

}  // namespace mantissa
