#include "core/backend/cpu/panel.hpp"

#include "core/backend/cpu/multiply_add.hpp"

namespace mantissa::cpu {
namespace {

namespace eigen = Eigen::internal;

template <class E, class MultiplyAdd>
struct InnerKernel {
  using T = SumOf<E>;
  using Rows = Panel<E>::Rows;
  using Sum = Panel<E>::Sum;
  template <int rows, int vectors>
  using Sums = std::array<eigen::PacketBlock<Packet<T>, vectors>, rows>;

  static constexpr Index lanes = Panel<E>::lanes;
  static_assert(lanes == eigen::packet_traits<T>::size);

  template <int rows, int vectors>
  [[gnu::always_inline]] static void store(const Sums<rows, vectors>& sums, const Rows& to,
                                           Index first, Index columns, bool adds) {
    // Only the last vector can be partly outside the result.
    std::array<T, rows * lanes> spilled;
    const Index last = (vectors - 1) * lanes;
    const bool is_whole = columns == last + lanes;
#pragma GCC unroll 6
    for (int row = 0; row < rows; ++row) {
      if (row >= to.count) break;
#pragma GCC unroll 4
      for (int part = 0; part < vectors; ++part) {
        const Packet<T> sum = sums[row].packet[part];
        T* place = to.result[row] + first + part * lanes;
        if (part + 1 == vectors && !is_whole) {
          eigen::pstoreu(&spilled[row * lanes], sum);
        } else {
          eigen::pstoreu(place, adds ? eigen::padd(sum, eigen::ploadu<Packet<T>>(place)) : sum);
        }
      }
    }
    for (Index row = 0; !is_whole && row < to.count; ++row) {
      T* place = to.result[row] + first + last;
      for (Index i = 0; i < columns - last; ++i)
        place[i] = spilled[row * lanes + i] + (adds ? place[i] : T{0});
    }
  }

  template <int rows, int vectors>
  static void multiply_tile(const Rows& given, const Sum& sum, const E* panel, Index panel_stride,
                            Index first, Index columns) {
    Sums<rows, vectors> sums;
    std::array<const E*, rows> left;
#pragma GCC unroll 6
    for (int row = 0; row < rows; ++row) {
      left[row] = given.left[row < given.count ? row : 0];
#pragma GCC unroll 4
      for (int part = 0; part < vectors; ++part) sums[row].packet[part] = repeat_term(T{0});
    }
    const Index left_step = sum.left_step;
    const Index right_step = sum.right_step;
    for (const Terms& terms : sum.terms) {
      const E* right = panel + terms.right;
      const Index end = terms.left + terms.count * left_step;
      for (Index at = terms.left; at != end; at += left_step, right += right_step) {
        eigen::PacketBlock<Packet<T>, vectors> factors;
#pragma GCC unroll 4
        for (int part = 0; part < vectors; ++part)
          factors.packet[part] = load_terms(right + part / 2 * panel_stride + part % 2 * lanes);
#pragma GCC unroll 6
        for (int row = 0; row < rows; ++row) {
          const Packet<T> value = repeat_term(left[row][at]);
#pragma GCC unroll 4
          for (int part = 0; part < vectors; ++part)
            sums[row].packet[part] =
                MultiplyAdd::apply(value, factors.packet[part], sums[row].packet[part]);
        }
      }
    }
    store<rows, vectors>(sums, given, first, columns, sum.adds);
  }

  template <int rows>
  static void multiply_rows(const Rows& given, const Sum& sum, const E* panels, Index panel_stride,
                            Index columns) {
    constexpr int most = Panel<E>::best_columns / lanes;
    constexpr std::array tiles{&multiply_tile<rows, 1>, &multiply_tile<rows, 2>,
                               &multiply_tile<rows, std::min(3, most)>, &multiply_tile<rows, most>};
    for_each_piece({0, columns}, Panel<E>::best_columns, [&](Range some) {
      tiles[some.pieces(lanes) - 1](given, sum, panels + some.begin / (2 * lanes) * panel_stride,
                                    panel_stride, some.begin, some.size());
    });
  }

  static void multiply(const Rows& rows, const Sum& sum, const E* panels, Index panel_stride,
                       Index columns) {
    if (rows.count > 4) return multiply_rows<6>(rows, sum, panels, panel_stride, columns);
    if (rows.count > 2) return multiply_rows<4>(rows, sum, panels, panel_stride, columns);
    multiply_rows<2>(rows, sum, panels, panel_stride, columns);
  }
};

}  // namespace

template <class E>
Panel<E>::Panel([[maybe_unused]] const Context& context) {
  if constexpr (is_pair<E>) {
    multiply_ = context.bf16() == CpuBf16::Modelled ? InnerKernel<E, ModelledDotProduct>::multiply
                                                    : InnerKernel<E, NativeDotProduct>::multiply;
  } else {
    multiply_ = InnerKernel<E, PlainMultiplyAdd>::multiply;
  }
}

template <class E>
void Panel<E>::transpose(Block<E> values, Index columns, Index depth, E* panel) {
  const Index whole_depth = depth / lanes * lanes;
  const Index filled = round_up(columns, lanes);  // The kernel reads no more than that.
  for (Index column = 0; column < filled; column += lanes) {
    for (Index term = 0; term < whole_depth; term += lanes) {
      eigen::PacketBlock<Packet<T>, lanes> block;
#pragma GCC unroll 16
      for (Index i = 0; i < lanes; ++i)
        block.packet[i] =
            column + i < columns ? load_terms(values[column + i] + term) : repeat_term(T{0});
      eigen::ptranspose(block);
#pragma GCC unroll 16
      for (Index i = 0; i < lanes; ++i)
        std::memcpy(panel + (term + i) * width + column, &block.packet[i], vector_bytes);
    }
  }
  for (Index term = whole_depth; term < depth; ++term) {
    for (Index column = 0; column < filled; ++column)
      panel[term * width + column] = column < columns ? values[column][term] : E{0};
  }
}

template class Panel<float>;
template class Panel<double>;
template class Panel<Bf16Pair>;

}  // namespace mantissa::cpu
