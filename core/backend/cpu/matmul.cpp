// A whole matmul, cut into tiles for the threads.
#include "core/backend/cpu/activation.hpp"
#include "core/backend/cpu/channel_moments.hpp"
#include "core/backend/cpu/kernels.hpp"
#include "core/backend/cpu/tile_matmul.hpp"

namespace mantissa::cpu {
namespace {

constexpr Index max_tile_bytes = Index{256} * 1024;
constexpr Index max_tile_rows = 512;
constexpr Index max_row_bytes = 1024;
constexpr Index min_split_depth = 256;
constexpr double min_task_multiplies = 1e6;

/// A small result with a long sum, such as a weight's gradient, has too few tiles for the
/// threads. Its sum is then split too, and the parts are added in a fixed order.
struct Tiling {
  Tiling(const op::MatMul& op, Index column_unit, Index element_bytes, Index threads)
      : all_rows{0, op.rows},
        all_columns{0, op.columns},
        all_depth{0, op.depth},
        columns(even_tile(op.columns, max_row_bytes / element_bytes, column_unit)),
        rows(even_tile(op.rows, std::min(max_tile_rows, max_tile_bytes / element_bytes / columns),
                       6)),
        tiles(all_rows.pieces(rows) * all_columns.pieces(columns)) {
    const double multiplies = static_cast<double>(op.rows) * static_cast<double>(op.columns) *
                              static_cast<double>(op.depth);
    // Several matrices are enough for the threads.
    const Index wanted_splits =
        op.batches > 1 ? 1 : ceil_div(tasks_for(multiplies, min_task_multiplies, threads), tiles);
    depth = even_tile(op.depth, std::max(min_split_depth, ceil_div(op.depth, wanted_splits)), 2);
    splits = all_depth.pieces(depth);
  }

  Range rows_of(Index tile) const {
    return all_rows.piece(tile / all_columns.pieces(columns), rows);
  }
  Range columns_of(Index tile) const {
    return all_columns.piece(tile % all_columns.pieces(columns), columns);
  }

  Range all_rows, all_columns, all_depth;
  Index columns, rows, tiles;
  Index depth = 0;
  Index splits = 1;
};

template <class E>
class Matmul {
  using T = SumOf<E>;
  using Tile = TileMatmul<E>::Tile;

 public:
  Matmul(Context& context, const op::MatMul& op, bool takes_moments)
      : context_(context),
        op_(op),
        tiling_(op, Panel<E>::best_columns, sizeof(T), context.pool().threads()),
        tasks_(op.batches * tiling_.tiles * tiling_.splits),
        sums_in_place_(!is_split() && context.view<T>(op.out).is_direct()),
        matmul_(context, tasks_, tiling_.rows, tiling_.columns, tiling_.depth),
        sums_(context.take_each<T>(is_split() ? tasks_ : context.pool().lanes(tasks_),
                                   sums_in_place_ ? 0 : tiling_.rows * tiling_.columns)),
        bias_(op.bias == no_tensor ? nullptr : context.take<T>(op.columns)) {
    if (takes_moments)
      moments_.emplace(context, context.view<T>(op.out), tiling_.all_rows.pieces(tiling_.rows),
                       tasks_);
  }

  const std::optional<ChannelMoments<T>>& moments() const { return moments_; }

  void run() const {
    if (bias_ != nullptr) context_.view<T>(op_.bias).load({0, op_.columns}, bias_);
    context_.pool().run(tasks_, [&](Index task, Index lane) {
      const Index batch = task / (tiling_.tiles * tiling_.splits);
      const Matrix out = matrix(op_.out, op_.out_walk, batch, op_.rows, op_.columns);
      const Tile tile = tile_of(task, out, is_split() ? task : lane);
      const Matrix a = op_.transpose_a ? matrix(op_.a, op_.a_walk, batch, op_.depth, op_.rows)
                                       : matrix(op_.a, op_.a_walk, batch, op_.rows, op_.depth);
      const Matrix b = op_.transpose_b ? matrix(op_.b, op_.b_walk, batch, op_.columns, op_.depth)
                                       : matrix(op_.b, op_.b_walk, batch, op_.depth, op_.columns);
      matmul_.multiply({{a.view, a.stride, op_.compute_format, op_.a_packing}, op_.transpose_a},
                       {{b.view, b.stride, op_.compute_format, op_.b_packing}, !op_.transpose_b},
                       tile, lane, [&](Range rows) {
                         if (!is_split()) finish(tile, rows, out);
                       });
      if (!is_split()) measure(tile, lane);
    });
    if (!is_split()) return;
    context_.pool().run(tiling_.tiles, [&](Index first, Index lane) {
      const Matrix out{context_.view<T>(op_.out), op_.columns};
      const Tile tile = tile_of(first, out, first);
      for (Index part = first + tiling_.tiles; part < tasks_; part += tiling_.tiles)
        add_to(tile.sums, sums_[part], tile.rows.size() * tile.stride);
      finish(tile, tile.rows, out);
      measure(tile, lane);
    });
  }

 private:
  struct Matrix {
    View<T> view;
    Index stride;  ///< Between its lines.
  };

  bool is_split() const { return tiling_.splits > 1; }

  Matrix matrix(TensorId id, const std::optional<Walk>& walk, Index batch, Index lines,
                Index width) const {
    View<T> view = context_.view<T>(id);
    const Index first = batch * lines * width;
    view.data += (walk ? walk->at(first) : first) * size_of(view.type);
    return {view, walk && lines > 1 ? walk->at(width) - walk->offset : width};
  }

  Tile tile_of(Index task, const Matrix& out, Index buffer) const {
    const Range rows = tiling_.rows_of(task % tiling_.tiles);
    const Range columns = tiling_.columns_of(task % tiling_.tiles);
    const Range depth =
        tiling_.all_depth.piece(task / tiling_.tiles % tiling_.splits, tiling_.depth);
    if (!sums_in_place_) return {rows, columns, depth, sums_[buffer], columns.size()};
    return {rows, columns, depth, out.view.direct() + rows.begin * out.stride + columns.begin,
            out.stride};
  }

  /// Adds the bias, applies the activation, and stores these rows of the tile.
  void finish(const Tile& tile, Range rows, const Matrix& out) const {
    const Index width = tile.columns.size();
    const auto sums_of = [&](Index row) {
      return tile.sums + (row - tile.rows.begin) * tile.stride;
    };
    for (Index row = rows.begin; bias_ != nullptr && row < rows.end; ++row)
      add_to(sums_of(row), bias_ + tile.columns.begin, width);
    const Index run = width == out.stride ? rows.size() : 1;
    for (Index row = rows.begin; row < rows.end; row += run) {
      const Index first = row * out.stride + tile.columns.begin;
      round_and_activate(op_.activation, out.view, sums_of(row), run * width);
      out.view.store({first, first + run * width}, sums_of(row));
    }
  }

  void measure(const Tile& tile, Index lane) const {
    if (moments_) moments_->measure(tile.rows.begin / tiling_.rows, tile.rows, tile.columns, lane);
  }

  Context& context_;
  const op::MatMul& op_;
  Tiling tiling_;
  Index tasks_;
  bool sums_in_place_;
  TileMatmul<E> matmul_;
  Scratch<T> sums_;
  T* bias_;
  std::optional<ChannelMoments<T>> moments_;
};

}  // namespace

template <class T>
void MatMulKernels<T>::run(Context& context, const op::MatMul& op) {
  run(context, op, no_tensor, no_tensor);
}

template <class T>
void MatMulKernels<T>::run(Context& context, const op::MatMul& op, TensorId mean,
                           TensorId variance) {
  with_terms<T>(context, op.compute_format, op.a, op.b, [&]<class E>(std::type_identity<E>) {
    const Matmul<E> matmul(context, op, mean != no_tensor);
    if (context.measuring()) return;
    matmul.run();
    if (const auto& moments = matmul.moments()) moments->store(mean, variance);
  });
}

template struct MatMulKernels<float>;
template struct MatMulKernels<double>;

}  // namespace mantissa::cpu
