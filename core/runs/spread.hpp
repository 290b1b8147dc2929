// A metric over several seeds.
#pragma once

#include <cmath>
#include <functional>
#include <vector>

#include "core/runs/record.hpp"

namespace mantissa {

struct Spread {
  double mean = not_a_number;
  double deviation = not_a_number;  ///< The sample's standard deviation; NaN for one value.
  Index count = 0;
};

/// Of `metric(item)` for all items, but for those that give NaN.
template <class Items, class Metric>
Spread spread_of(const Items& items, const Metric& metric) {
  Spread spread;
  double mean = 0;
  double squares = 0;
  for (const auto& item : items) {
    const double value = metric(item);
    if (std::isnan(value)) continue;
    const double offset = value - mean;
    mean = spread.count++ == 0 ? value : mean + offset / static_cast<double>(spread.count);
    squares += offset * (value - mean);
  }
  if (spread.count > 0) spread.mean = mean;
  if (spread.count > 1)
    spread.deviation = std::sqrt(squares / static_cast<double>(spread.count - 1));
  return spread;
}

/// Runs that differ in nothing but the seed.
using Seeds = std::vector<const RunRecord*>;

inline Spread over_seeds(const Seeds& seeds,
                         const std::function<double(const RunRecord&)>& metric) {
  return spread_of(seeds, [&](const RunRecord* run) { return metric(*run); });
}

/// The accuracy in percent, the squared error or the Fréchet score, after the last step.
inline double quality_of(const RunRecord& run) {
  return run.summary.quality.value();
}

}  // namespace mantissa
