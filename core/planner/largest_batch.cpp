#include "core/planner/largest_batch.hpp"

#include <cmath>

#include "core/base/error.hpp"

namespace mantissa {

// Memory is nearly a straight line in the batch, so the line through the last two plans comes close
// at once. Where it does not, halving takes every other turn.
Index largest_batch(const std::function<Index(Index batch)>& bytes_at, Index room, Index most) {
  struct Point {
    double batch = 0;
    double bytes = 0;
  };
  constexpr int trusted_turns = 8;
  constexpr double max_growth = 1024;
  Index fitting = 0;
  Index too_large = most + 1;
  Point last;
  double guess = 16;
  for (int turn = 1; too_large - fitting > 1; ++turn) {
    const Index batch = std::clamp(static_cast<Index>(guess), fitting + 1, too_large - 1);
    Point now{static_cast<double>(batch), std::nan("")};
    try {
      const Index bytes = bytes_at(batch);
      now.bytes = static_cast<double>(bytes);
      (bytes <= room ? fitting : too_large) = batch;
    } catch (const InputError&) {
      too_large = batch;
    }
    const double slope = (now.bytes - last.bytes) / (now.batch - last.batch);
    const bool follows_line = slope > 0 && (turn < trusted_turns || turn % 2 == 0);
    guess = follows_line ? now.batch + (static_cast<double>(room) - now.bytes) / slope
                         : static_cast<double>(fitting + too_large) / 2;
    guess = std::clamp(guess, 0.0, max_growth * now.batch);
    last = now;
  }
  return fitting;
}

}  // namespace mantissa
