// One thread's part of a matmul: it packs the operands, and calls the inner kernel.
#pragma once

#include "core/backend/cpu/panel.hpp"

namespace mantissa::cpu {

/// An operand of a matmul, and whether its sum runs across the lines in which it is stored.
template <class E>
struct Factor {
  StoredMatrix<E> stored;
  bool sums_across;
};

/// Tile sizes depend on the problem alone, never on the cache, since they order the sums.
template <class E>
class TileMatmul {
  using Kernel = Panel<E>;
  using T = SumOf<E>;

 public:
  struct Tile {
    Range rows, columns, depth;
    T* sums;
    Index stride;  ///< Between the rows of `sums`.
  };

  /// Takes buffers for `tasks` tasks, each on tiles of at most this size.
  TileMatmul(Context& context, Index tasks, Index rows, Index columns, Index depth)
      : kernel_(context),
        slab_(even_tile(terms_in<E>(depth), slab_bytes / Index{sizeof(E)}, Kernel::lanes)),
        band_(std::min(rows, max_band)),
        // An odd number of rows, so that panels do not all fall into the same sets of the cache.
        panel_stride_((slab_ | 1) * Kernel::width),
        staging_(context.take_lanes<E>(
            tasks, std::max(std::min(columns, Kernel::width) * slab_,
                            std::min(slab_, lines_at_once) * std::max(band_, columns)))),
        left_(context.take_lanes<E>(tasks, ceil_div(band_, Kernel::width) * panel_stride_)),
        right_(context.take_lanes<E>(tasks, ceil_div(columns, Kernel::width) * panel_stride_)) {}

  /// Sets the tile to left(rows, depth) right(depth, columns). Calls `finish(a few rows)` as soon
  /// as they are complete, while they are in cache.
  template <class Finish>
  void multiply(const Factor<E>& left, const Factor<E>& right, const Tile& tile, Index lane,
                const Finish& finish) const {
    for_each_piece(tile.depth, slab_ * values_per_term<E>, [&](Range slab) {
      pack(right, tile.columns, slab, right_[lane], lane);
      const Terms terms{0, 0, terms_in<E>(slab.size())};
      const typename Kernel::Sum sum{{&terms, 1},
                                     left.sums_across ? Kernel::width : 1,
                                     Kernel::width,
                                     slab.begin > tile.depth.begin};
      for_each_piece(tile.rows, band_, [&](Range band) {
        Block<E> lines{};
        if (left.sums_across) {
          pack(left, band, slab, left_[lane], lane);
        } else {
          lines = left.stored.along(band, slab, left_[lane]);
        }
        for_each_piece(band, Kernel::max_rows, [&](Range few) {
          typename Kernel::Rows rows{.count = few.size()};
          for (Index i = 0, row = few.begin - band.begin; i < rows.count; ++i, ++row) {
            rows.left[i] =
                left.sums_across ? Kernel::column_of(left_[lane], panel_stride_, row) : lines[row];
            rows.result[i] = tile.sums + (few.begin + i - tile.rows.begin) * tile.stride;
          }
          if (!left.sums_across)
            left.stored.prefetch({few.end, std::min(tile.rows.end, few.end + few.size())}, slab);
          kernel_.multiply(rows, sum, right_[lane], panel_stride_, tile.columns.size());
          if (slab.end == tile.depth.end) finish(few);
        });
      });
    });
  }

 private:
  static constexpr Index slab_bytes = 1024;
  static constexpr Index max_band = 96;
  static constexpr Index lines_at_once = 8;

  void pack(const Factor<E>& factor, Range columns, Range slab, E* panels, Index lane) const {
    if (!factor.sums_across) {
      for_each_piece(columns, Kernel::width, [&](Range some) {
        Kernel::transpose(factor.stored.along(some, slab, staging_[lane]), some.size(),
                          terms_in<E>(slab.size()), panels);
        panels += panel_stride_;
      });
      return;
    }
    for_each_piece(slab, lines_at_once * values_per_term<E>, [&](Range lines) {
      factor.stored.prefetch({lines.end, std::min(slab.end, lines.end + lines.size())}, columns);
      const Block<E> block = factor.stored.across(lines, columns, staging_[lane]);
      for (Index term = 0; term < terms_in<E>(lines.size()); ++term, panels += Kernel::width)
        Kernel::spread(block[term], columns.size(), panels, panel_stride_);
    });
  }

  Kernel kernel_;
  Index slab_;  ///< Terms that are packed at a time.
  Index band_;  ///< Rows of the left operand that are.
  Index panel_stride_;
  Scratch<E> staging_, left_, right_;
};

}  // namespace mantissa::cpu
