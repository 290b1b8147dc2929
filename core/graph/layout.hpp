// How a value lies in memory, and the strides of its views.
#pragma once

#include "core/backend/strided.hpp"
#include "core/graph/dims.hpp"

namespace mantissa {

/// A value with no gaps: the order of its axes, and the shape that a kernel is told.
struct Layout {
  AxisOrder order;
  Shape shape;
};

AxisOrder row_major_order(std::size_t rank);
/// The same order, but with this axis changing fastest.
AxisOrder with_innermost(AxisOrder order, std::size_t axis);

/// Images and filters have their channels last, and all else lies row by row.
Layout default_layout(const Dims& dims);
/// As a matrix, whose rows hold the last `row_axes` axes of the order.
Layout row_layout(const Dims& dims, AxisOrder order, std::size_t row_axes = 1);
Layout row_major_layout(const Dims& dims);

bool is_dense(const Dims& dims, std::span<const Index> strides, const AxisOrder& order);

/// The strides with which the same memory can be read in the shape `to`, if there are any.
std::optional<Dims> view_strides(const Dims& from, std::span<const Index> strides, const Dims& to);

/// The same values, repeated along the axes that `to` adds or lengthens.
Strided broadcast_to(Strided of, const Dims& from, const Dims& to);

}  // namespace mantissa
