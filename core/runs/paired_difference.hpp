// How far a recipe's quality is from FP32's, over runs that are paired by seed.
#pragma once

#include <span>

#include "core/runs/probe.hpp"

namespace mantissa {

enum class Conclusion : std::uint8_t { Same, Different, CannotTell };

/// The mean of some differences, and Student's 95% interval around it.
struct PairedDifference {
  Index pairs = 0;
  double mean = not_a_number;
  double deviation = not_a_number;
  double low = not_a_number;
  double high = not_a_number;
  double margin = not_a_number;  ///< A difference within it is too small to matter.

  /// `Same` if the whole interval is within the margin, and else `Different` if it leaves out zero.
  Conclusion conclusion() const;
  /// About how many pairs in all would give a conclusion, if the mean and the deviation held.
  /// Empty if more than `max_pairs` would.
  std::optional<Index> pairs_needed(Index max_pairs) const;
};

/// Of two differences or more. `resolution` is the step between the values that the metric can
/// take: differences that agree only because it is coarse do not narrow the interval.
PairedDifference paired_difference(std::span<const double> differences, double margin,
                                   double resolution = 0);

}  // namespace mantissa
