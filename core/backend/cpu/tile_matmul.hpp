// One thread's matmul: Eigen's packing and inner kernel, on buffers in the workspace.
#pragma once

#include "core/backend/cpu/context.hpp"
#include "core/backend/cpu/operands.hpp"

namespace mantissa::cpu {

/// Tile sizes depend on the problem alone, never on the cache, since they order the sums.
template <class T>
class TileMatmul {
 public:
  /// The widest tile that suits a result with this many columns.
  static Index column_tile(Index columns);

  /// Takes buffers for `tasks` tasks, each on tiles of at most this size.
  TileMatmul(Context& context, Index tasks, Index rows, Index columns, Index depth);

  /// Sets the dense, row-major `tile` to left(rows, depth) right(depth, columns).
  void multiply(const StoredMatrix<T>& left, const StoredMatrix<T>& right, Range rows,
                Range columns, Range depth, Index lane, T* tile) const;

 private:
  Index depth_step_;
  Index row_step_;
  Scratch<T> staging_, packed_left_, packed_right_;
};

}  // namespace mantissa::cpu
