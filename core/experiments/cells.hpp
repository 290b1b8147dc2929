// From a sweep's grid to its cells.
#pragma once

#include <span>
#include <vector>

#include "core/experiments/sweep.hpp"

namespace mantissa {

/// Cells that share their settings come together, and all of one seed before the next. Throws
/// `InputError` if there are none, or too many.
std::vector<Cell> cells_of(const Experiment& experiment);

/// The runs of consecutive cells that have the same settings can take turns.
std::vector<Range> groups_of(std::span<const Cell> cells);

/// One of `count` shares of a sweep. The first may be called 0 or 1, as job arrays differ in that.
struct Shard {
  Index number = 0;
  Index count = 1;

  /// For each cell. Where it can, it keeps a group together, so that its speeds compare fairly.
  std::vector<bool> takes(std::span<const Cell> cells) const;
};

}  // namespace mantissa
