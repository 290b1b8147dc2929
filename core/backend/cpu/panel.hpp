// The inner kernel of matmuls, convolutions and attention. It reads its left operand where it
// lies, through a pointer for each row, so no patch is ever copied and no padding multiplied.
#pragma once

#include <array>
#include <cstring>
#include <span>

#include "core/backend/cpu/operands.hpp"

namespace mantissa::cpu {

#ifdef __AVX512F__
inline constexpr Index vector_bytes = 64;
#elif defined(__AVX__)
inline constexpr Index vector_bytes = 32;
#else
inline constexpr Index vector_bytes = 16;
#endif

#if defined(__AVX512F__) || defined(__aarch64__)
inline constexpr Index vector_registers = 32;
#else
inline constexpr Index vector_registers = 16;
#endif

/// `count` terms of a sum, from these offsets into the two operands on.
struct Terms {
  Index left, right, count;
};

/// The right operand is packed in panels of `width` columns, a row for each term.
template <class E>
class Panel {
 public:
  using T = SumOf<E>;

  static constexpr Index lanes = vector_bytes / Index{sizeof(T)};
  static constexpr Index width = 2 * lanes;
  /// Twelve sums, two operands and a factor fill 16 registers. With 32, two panels go at once.
  static constexpr Index max_rows = 6;
  static constexpr Index best_columns = width * vector_registers / 16;

  struct Sum {
    std::span<const Terms> terms;
    Index left_step = 1;
    Index right_step = width;
    bool adds = false;  ///< To what the results hold.
  };

  struct Rows {
    std::array<const E*, max_rows> left{};
    std::array<T*, max_rows> result{};
    Index count = 0;
  };

  explicit Panel(const Context& context);

  /// Fills `columns` of each row's result, from panels that lie `panel_stride` apart.
  void multiply(const Rows& rows, const Sum& sum, const E* panels, Index panel_stride,
                Index columns) const {
    multiply_(rows, sum, panels, panel_stride, columns);
  }

  /// Packs `columns` values, which are contiguous, into one row of each of the panels.
  static void spread(const E* values, Index columns, E* panels, Index panel_stride) {
    for (; columns >= width; columns -= width, values += width, panels += panel_stride)
      std::memcpy(panels, values, sizeof(E) * width);
    if (columns > 0) std::fill(std::copy_n(values, columns, panels), panels + width, E{0});
  }

  /// Packs one panel from up to `width` columns of `depth` contiguous terms each.
  static void transpose(Block<E> values, Index columns, Index depth, E* panel);

  /// Where a column's first term lies, so that panels can serve as the left operand too.
  static const E* column_of(const E* panels, Index panel_stride, Index column) {
    return panels + column / width * panel_stride + column % width;
  }

 private:
  void (*multiply_)(const Rows&, const Sum&, const E*, Index, Index);
};

extern template class Panel<float>;
extern template class Panel<double>;
extern template class Panel<Bf16Pair>;

}  // namespace mantissa::cpu
