// Eigen's public matmul allocates its own packing buffers and picks its blocking by the cache.
// Calling its parts keeps those buffers in the memory plan and the order of sums fixed.
#include "core/backend/cpu/tile_matmul.hpp"

#include <Eigen/Core>

namespace mantissa::cpu {
namespace {

namespace eigen = Eigen::internal;

constexpr Index max_depth_bytes = 1024;
constexpr Index max_columns = 192;
constexpr Index max_rows_at_once = 64;

// Eigen's results are column-major, so it computes the transpose of ours: our right operand is
// its left, and a row-major block of ours is a column-major one of its.
template <class T>
struct EigenKernel {
  using Traits = eigen::gebp_traits<T, T>;
  template <int order>
  using Input = eigen::const_blas_data_mapper<T, Index, order>;
  using Output = eigen::blas_data_mapper<T, Index, Eigen::ColMajor>;

  template <int order>
  static void pack_right_as(Block<T> block, Index depth, Index columns, T* packed) {
    eigen::gemm_pack_lhs<T, Index, Input<order>, Traits::mr, Traits::LhsProgress,
                         typename Traits::LhsPacket4Packing, order>()(
        packed, Input<order>(block.data, block.stride), depth, columns);
  }

  template <int order>
  static void pack_left_as(Block<T> block, Index depth, Index rows, T* packed) {
    eigen::gemm_pack_rhs<T, Index, Input<order>, Traits::nr, order>()(
        packed, Input<order>(block.data, block.stride), depth, rows);
  }

  static void pack_right(Block<T> block, Index depth, Index columns, T* packed) {
    (block.transposed ? pack_right_as<Eigen::RowMajor>
                      : pack_right_as<Eigen::ColMajor>)(block, depth, columns, packed);
  }

  static void pack_left(Block<T> block, Index depth, Index rows, T* packed) {
    (block.transposed ? pack_left_as<Eigen::RowMajor>
                      : pack_left_as<Eigen::ColMajor>)(block, depth, rows, packed);
  }

  static void accumulate(const T* left, const T* right, Index rows, Index columns, Index depth,
                         T* tile) {
    // NOLINTNEXTLINE(readability-suspicious-call-argument): transposed, as said above
    eigen::gebp_kernel<T, T, Index, Output, Traits::mr, Traits::nr, false, false>()(
        Output(tile, columns), right, left, columns, depth, rows, T{1});
  }
};

}  // namespace

template <class T>
Index TileMatmul<T>::column_tile(Index columns) {
  return even_tile(columns, max_columns, EigenKernel<T>::Traits::mr);
}

template <class T>
TileMatmul<T>::TileMatmul(Context& context, Index tasks, Index rows, Index columns, Index depth)
    : depth_step_(even_tile(depth, max_depth_bytes / Index{sizeof(T)}, 8)),
      row_step_(even_tile(rows, max_rows_at_once, EigenKernel<T>::Traits::nr)),
      staging_(context.take_lanes<T>(tasks, std::max(row_step_, columns) * depth_step_)),
      packed_left_(context.take_lanes<T>(tasks, row_step_ * depth_step_)),
      packed_right_(context.take_lanes<T>(tasks, columns * depth_step_)) {}

template <class T>
void TileMatmul<T>::multiply(const StoredMatrix<T>& left, const StoredMatrix<T>& right, Range rows,
                             Range columns, Range depth, Index lane, T* tile) const {
  using Kernel = EigenKernel<T>;
  std::fill_n(tile, rows.size() * columns.size(), T{0});
  for_each_piece(depth, depth_step_, [&](Range slab) {
    Kernel::pack_right(right.block(slab, columns, staging_[lane]), slab.size(), columns.size(),
                       packed_right_[lane]);
    for_each_piece(rows, row_step_, [&](Range strip) {
      Kernel::pack_left(left.block(strip, slab, staging_[lane]), slab.size(), strip.size(),
                        packed_left_[lane]);
      Kernel::accumulate(packed_left_[lane], packed_right_[lane], strip.size(), columns.size(),
                         slab.size(), tile + (strip.begin - rows.begin) * columns.size());
    });
  });
}

template class TileMatmul<float>;
template class TileMatmul<double>;

}  // namespace mantissa::cpu
