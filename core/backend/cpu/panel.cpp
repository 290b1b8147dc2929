#include "core/backend/cpu/panel.hpp"

namespace mantissa::cpu {
namespace {

namespace eigen = Eigen::internal;

template <class T>
using Packet = eigen::packet_traits<T>::type;

template <class T, int rows, int vectors>
using Sums = std::array<eigen::PacketBlock<Packet<T>, vectors>, rows>;

template <class T, int rows, int vectors>
[[gnu::always_inline]] inline void store(const Sums<T, rows, vectors>& sums,
                                         const typename Panel<T>::Rows& to, Index first,
                                         Index columns, bool adds) {
  constexpr Index lanes = Panel<T>::lanes;
  std::array<T, std::size_t{rows} * vectors * lanes> spilled;
  const bool is_whole = columns == vectors * lanes;
#pragma GCC unroll 6
  for (int row = 0; row < rows; ++row) {
#pragma GCC unroll 2
    for (int part = 0; part < vectors; ++part) {
      const Packet<T> sum = sums[row].packet[part];
      if (!is_whole || row >= to.count) {
        eigen::pstoreu(&spilled[(row * vectors + part) * lanes], sum);
        continue;
      }
      T* place = to.result[row] + first + part * lanes;
      eigen::pstoreu(place, adds ? eigen::padd(sum, eigen::ploadu<Packet<T>>(place)) : sum);
    }
  }
  for (Index row = 0; !is_whole && row < to.count; ++row) {
    T* place = to.result[row] + first;
    for (Index i = 0; i < columns; ++i)
      place[i] = spilled[row * vectors * lanes + i] + (adds ? place[i] : T{0});
  }
}

template <class T, int rows, int vectors>
void multiply_panel(const typename Panel<T>::Rows& given, const typename Panel<T>::Sum& sum,
                    const T* panel, Index first, Index columns) {
  Sums<T, rows, vectors> sums;
  std::array<const T*, rows> left;
#pragma GCC unroll 6
  for (int row = 0; row < rows; ++row) {
    left[row] = given.left[row < given.count ? row : 0];
#pragma GCC unroll 2
    for (int part = 0; part < vectors; ++part) sums[row].packet[part] = eigen::pset1<Packet<T>>(0);
  }
  const Index left_step = sum.left_step;
  const Index right_step = sum.right_step;
  for (const Terms& terms : sum.terms) {
    const T* right = panel + terms.right;
    const Index end = terms.left + terms.count * left_step;
    for (Index at = terms.left; at != end; at += left_step, right += right_step) {
      eigen::PacketBlock<Packet<T>, vectors> factors;
#pragma GCC unroll 2
      for (int part = 0; part < vectors; ++part)
        factors.packet[part] = eigen::ploadu<Packet<T>>(right + part * Panel<T>::lanes);
#pragma GCC unroll 6
      for (int row = 0; row < rows; ++row) {
        const Packet<T> value = eigen::pset1<Packet<T>>(left[row][at]);
#pragma GCC unroll 2
        for (int part = 0; part < vectors; ++part)
          sums[row].packet[part] =
              eigen::pmadd(value, factors.packet[part], sums[row].packet[part]);
      }
    }
  }
  store<T, rows, vectors>(sums, given, first, columns, sum.adds);
}

template <class T, int rows>
void multiply_panels(const typename Panel<T>::Rows& given, const typename Panel<T>::Sum& sum,
                     const T* panel, Index panel_stride, Index columns) {
  for (Index first = 0; first < columns; first += Panel<T>::width, panel += panel_stride) {
    const Index count = std::min(Panel<T>::width, columns - first);
    if (count > Panel<T>::lanes) {
      multiply_panel<T, rows, 2>(given, sum, panel, first, count);
    } else {
      multiply_panel<T, rows, 1>(given, sum, panel, first, count);
    }
  }
}

}  // namespace

template <class T>
void Panel<T>::multiply(const Rows& rows, const Sum& sum, const T* panels, Index panel_stride,
                        Index columns) {
  if (rows.count > 4) return multiply_panels<T, max_rows>(rows, sum, panels, panel_stride, columns);
  if (rows.count > 2) return multiply_panels<T, 4>(rows, sum, panels, panel_stride, columns);
  multiply_panels<T, 2>(rows, sum, panels, panel_stride, columns);
}

template <class T>
void Panel<T>::transpose(const T* values, Index column_stride, Index columns, Index depth,
                         T* panel) {
  const Index whole_columns = columns / lanes * lanes;
  const Index whole_depth = depth / lanes * lanes;
  for (Index column = 0; column < whole_columns; column += lanes) {
    for (Index term = 0; term < whole_depth; term += lanes) {
      eigen::PacketBlock<Packet<T>, lanes> block;
      for (Index i = 0; i < lanes; ++i)
        block.packet[i] = eigen::ploadu<Packet<T>>(values + (column + i) * column_stride + term);
      if constexpr (lanes > 1) eigen::ptranspose(block);
      for (Index i = 0; i < lanes; ++i)
        eigen::pstoreu(panel + (term + i) * width + column, block.packet[i]);
    }
  }
  for (Index term = whole_columns == width ? whole_depth : 0; term < depth; ++term) {
    for (Index column = term < whole_depth ? whole_columns : 0; column < width; ++column)
      panel[term * width + column] =
          column < columns ? values[column * column_stride + term] : T{0};
  }
}

template struct Panel<float>;
template struct Panel<double>;

}  // namespace mantissa::cpu
