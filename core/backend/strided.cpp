#include "core/backend/strided.hpp"

#include <numeric>

namespace mantissa {

AxisOrder memory_order(std::span<const Index> strides) {
  AxisOrder order(strides.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  std::stable_sort(order.begin(), order.end(),
                   [&](std::size_t a, std::size_t b) { return strides[a] > strides[b]; });
  return order;
}

std::vector<Index> dense_strides(std::span<const Index> extents, const AxisOrder& order) {
  std::vector<Index> strides(extents.size());
  Index stride = 1;
  for (std::size_t place = order.size(); place-- > 0;) {
    strides[order[place]] = stride;
    stride *= extents[order[place]];
  }
  return strides;
}

std::vector<Index> row_major_strides(std::span<const Index> extents) {
  AxisOrder order(extents.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  return dense_strides(extents, order);
}

Walk::Walk(std::span<const Index> all_extents, const AxisOrder& axes, const Strided& of)
    : offset(of.offset) {
  for (std::size_t place = axes.size(); place-- > 0;) {
    const Index extent = all_extents[axes[place]];
    const Index stride = of.strides.empty() ? 0 : of.strides[axes[place]];
    if (extent == 1) continue;
    if (rank > 0 && stride == strides.at(rank - 1) * extents.at(rank - 1)) {
      extents.at(rank - 1) *= extent;
    } else {
      extents.at(rank) = extent;
      strides.at(rank++) = stride;
    }
  }
  if (rank == 0) rank = 1, extents[0] = strides[0] = 1;
}

Index Walk::count() const {
  return std::accumulate(extents.begin(), extents.begin() + rank, Index{1}, std::multiplies());
}

Index Walk::at(Index position) const {
  Index element = offset;
  for (int axis = 0; axis < rank; position /= extents[axis++])
    element += position % extents[axis] * strides[axis];
  return element;
}

ReducedAxes::ReducedAxes(std::span<const Index> extents, const Strided& x, const Strided& out) {
  for (const std::size_t axis : memory_order(x.strides)) {
    if (extents[axis] == 1) continue;
    reduces_innermost = out.strides[axis] == 0;
    (reduces_innermost ? reduced : kept).push_back(axis);
  }
}

}  // namespace mantissa
