// A strided tensor as a kernel sees it: runs of positions, as values in the compute type T.
#pragma once

#include <utility>

#include "core/backend/cpu/context.hpp"

namespace mantissa::cpu {

/// Calls `visit(first position, count, its element)` for each stretch along the fastest axis.
template <class Visit>
void for_each_stretch(const Walk& walk, Range positions, const Visit& visit) {
  std::array<Index, max_rank> place{};
  Index rest = positions.begin;
  for (int axis = 0; axis < walk.rank; rest /= walk.extents[axis++])
    place[axis] = rest % walk.extents[axis];
  Index element = walk.at(positions.begin);
  for (Index position = positions.begin; position < positions.end;) {
    const Index count = std::min(positions.end - position, walk.extents[0] - place[0]);
    visit(position, count, element);
    position += count;
    element -= std::exchange(place[0], 0) * walk.strides[0];
    for (int axis = 1; axis < walk.rank; ++axis) {
      element += walk.strides[axis];
      if (++place[axis] < walk.extents[axis]) break;
      element -= std::exchange(place[axis], 0) * walk.strides[axis];
    }
  }
}

/// Its methods are those of `View`, with positions in place of elements.
template <class T>
class StridedView {
 public:
  StridedView(const Context& context, std::span<const Index> extents, const AxisOrder& axes,
              const Strided& of)
      : view_(context.view<T>(of.tensor)),
        walk_(extents, axes, of),
        constant_(static_cast<T>(of.constant)) {}

  Index count() const { return walk_.count(); }

  const T* read(Range positions, T* staging) const;
  T* target(Range positions, T* staging) const {
    return is_dense() ? view_.target(elements(positions), staging) : staging;
  }
  void store(Range positions, const T* values) const;

 private:
  bool is_dense() const { return walk_.rank == 1 && walk_.strides[0] == 1; }
  Range elements(Range positions) const {
    return {walk_.offset + positions.begin, walk_.offset + positions.end};
  }

  View<T> view_;
  Walk walk_;
  T constant_;
};

extern template class StridedView<float>;
extern template class StridedView<double>;

}  // namespace mantissa::cpu
