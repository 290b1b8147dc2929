// The inner kernel of direct convolution. It reads its left operand where it lies, through a
// pointer for each row, so no patch is ever copied and no padding multiplied.
#pragma once

#include <Eigen/Core>

#include <array>
#include <cstring>
#include <span>

#include "core/backend/cpu/context.hpp"
#include "core/backend/cpu/operands.hpp"

namespace mantissa::cpu {

/// `count` terms of a sum, from these offsets into the two operands on.
struct Terms {
  Index left, right, count;
};

/// The right operand is packed in panels of `width` columns, a row for each term.
template <class T>
struct Panel {
  static constexpr Index lanes = Eigen::internal::packet_traits<T>::size;
  static constexpr Index width = 2 * lanes;
  /// Twelve sums, two operands and a factor fill the 16 registers of SSE and AVX2.
  static constexpr Index max_rows = 6;

  struct Sum {
    std::span<const Terms> terms;
    Index left_step = 1;
    Index right_step = width;
    bool adds = false;  ///< To what the results hold.
  };

  struct Rows {
    std::array<const T*, max_rows> left{};
    std::array<T*, max_rows> result{};
    Index count = 0;
  };

  /// Fills `columns` of each row's result, from panels that lie `panel_stride` apart.
  static void multiply(const Rows& rows, const Sum& sum, const T* panels, Index panel_stride,
                       Index columns);

  /// Packs `columns` values, which are contiguous, into one row of each of the panels.
  static void spread(const T* values, Index columns, T* panels, Index panel_stride) {
    for (; columns >= width; columns -= width, values += width, panels += panel_stride)
      std::memcpy(panels, values, sizeof(T) * width);
    if (columns > 0) std::fill(std::copy_n(values, columns, panels), panels + width, T{0});
  }

  /// Packs one panel from up to `width` columns of `depth` contiguous values each.
  static void transpose(const T* values, Index column_stride, Index columns, Index depth, T* panel);
};

extern template struct Panel<float>;
extern template struct Panel<double>;

}  // namespace mantissa::cpu
