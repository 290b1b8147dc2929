// Making and reading histograms of exponents.
#pragma once

#include <span>

#include "core/runs/probe.hpp"

namespace mantissa {

Histogram histogram_of(std::span<const double> values);

Index non_zero_count(const Histogram& histogram);

/// Shares of the values that are not zero, if they were multiplied by `scale` and rounded. A power
/// of two that straddles the largest number counts in proportion.
struct RangeShares {
  double flushed = 0;
  double subnormal = 0;
  double overflowed = 0;
};
RangeShares shares_in_range(const Histogram& histogram, double scale);

}  // namespace mantissa
