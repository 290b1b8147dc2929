// Finds room in an arena for blocks that each live during a range of ops.
#pragma once

#include <vector>

#include "core/base/index.hpp"

namespace mantissa {

/// In a deep network most tensors live at the same time, so comparing a block with every other
/// would take quadratic time. A segment tree over the ops keeps the bytes in use as merged ranges.
class ArenaAllocator {
 public:
  explicit ArenaAllocator(Index ops);

  /// Takes `size` bytes at the lowest offset that is free during all of `ops`.
  Range allocate(Range ops, Index size);

 private:
  /// Sorted, with a gap between each range and the next.
  using ByteRanges = std::vector<Range>;

  struct Segment {
    ByteRanges throughout;  ///< Of blocks that span it, but not its parent.
    ByteRanges beginning;   ///< Of blocks whose first op is in it.
  };

  Index leaves_;
  std::vector<Segment> segments_;  ///< The children of number n are 2n and 2n + 1.
};

}  // namespace mantissa
