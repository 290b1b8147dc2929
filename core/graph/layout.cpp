#include "core/graph/layout.hpp"

#include <numeric>

namespace mantissa {

AxisOrder row_major_order(std::size_t rank) {
  AxisOrder order(rank);
  std::iota(order.begin(), order.end(), std::size_t{0});
  return order;
}

AxisOrder with_innermost(AxisOrder order, std::size_t axis) {
  std::erase(order, axis);
  order.push_back(axis);
  return order;
}

Layout default_layout(const Dims& dims) {
  if (dims.size() != 4) return row_major_layout(dims);
  return {{0, 2, 3, 1}, {dims[0], dims[2], dims[3], dims[1]}};
}

Layout row_layout(const Dims& dims, AxisOrder order, std::size_t row_axes) {
  Index width = 1;
  for (const std::size_t axis : std::span(order).last(std::min(row_axes, order.size())))
    width *= dims[axis];
  return {std::move(order), {.n = numel(dims) / width, .c = width}};
}

Layout row_major_layout(const Dims& dims) {
  return row_layout(dims, row_major_order(dims.size()));
}

bool is_dense(const Dims& dims, std::span<const Index> strides, const AxisOrder& order) {
  const Dims wanted = dense_strides(dims, order);
  return std::all_of(order.begin(), order.end(), [&](std::size_t axis) {
    return dims[axis] == 1 || strides[axis] == wanted[axis];
  });
}

// Axes that follow each other in memory merge into runs, and no new axis may straddle two runs.
std::optional<Dims> view_strides(const Dims& from, std::span<const Index> strides, const Dims& to) {
  const Walk runs(from, row_major_order(from.size()),
                  {.strides = {strides.begin(), strides.end()}});
  Dims result(to.size());
  int run = 0;
  Index used = 1;
  for (std::size_t axis = to.size(); axis-- > 0;) {
    if (used == runs.extents.at(run) && run + 1 < runs.rank) ++run, used = 1;
    result[axis] = runs.strides.at(run) * used;
    used *= to[axis];
    if (runs.extents.at(run) % used != 0) return std::nullopt;
  }
  return result;
}

Strided broadcast_to(Strided of, const Dims& from, const Dims& to) {
  for (std::size_t axis = 0; axis < from.size(); ++axis) {
    if (from[axis] == 1) of.strides[axis] = 0;
  }
  of.strides.insert(of.strides.begin(), to.size() - from.size(), 0);
  return of;
}

}  // namespace mantissa
