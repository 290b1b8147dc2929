// One thread's matrix product: Eigen's packing and inner kernel, on buffers in the workspace.
#pragma once

#include "core/cpu/context.hpp"

namespace mantissa::cpu {

/// Part of a matrix in the compute type: row-major, or column-major if transposed.
template <class T>
struct Block {
  const T* data;
  Index stride;
  bool transposed = false;
};

/// A matrix that is produced a block at a time, so it need never exist whole.
template <class T>
class Operand {
 public:
  virtual ~Operand() = default;
  /// `staging` has room for the block, if it has to be made.
  virtual Block<T> block(Range rows, Range columns, T* staging) const = 0;
};

/// A stored matrix, widened and rounded to the operand format where it needs to be.
template <class T>
class StoredMatrix final : public Operand<T> {
 public:
  StoredMatrix(View<T> view, Index stride, bool transposed, Format format)
      : view_(view), stride_(stride), transposed_(transposed), format_(format) {}

  Block<T> block(Range rows, Range columns, T* staging) const override;

 private:
  View<T> view_;
  Index stride_;
  bool transposed_;
  Format format_;
};

/// Applies what rounding of `format` its storage has not: TF32 lives in FP32 tensors.
template <class T>
void round_operands(Format format, T* values, Index count);

/// A tile length near `most`, in multiples of `multiple`, that cuts `extent` evenly.
constexpr Index even_tile(Index extent, Index most, Index multiple = 1) {
  return std::min(extent, round_up(ceil_div(extent, ceil_div(extent, most)), multiple));
}

/// Tile sizes depend on the problem alone, never on the cache, since they order the sums.
template <class T>
class TileProduct {
 public:
  /// The widest tile that suits a result with this many columns.
  static Index column_tile(Index columns);

  /// Takes buffers for `tasks` tasks, each on tiles of at most this size.
  TileProduct(Context& context, Index tasks, Index rows, Index columns, Index depth);

  /// Sets the dense, row-major `tile` to left(rows, depth) right(depth, columns).
  void multiply(const Operand<T>& left, const Operand<T>& right, Range rows, Range columns,
                Range depth, Index lane, T* tile) const;

 private:
  Index depth_step_;
  Index row_step_;
  Scratch<T> staging_, packed_left_, packed_right_;
};

}  // namespace mantissa::cpu
