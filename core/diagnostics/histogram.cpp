#include "core/diagnostics/histogram.hpp"

#include <cmath>
#include <numeric>

namespace mantissa {

Histogram histogram_of(std::span<const double> values) {
  constexpr int lowest = -1074;
  Histogram histogram;
  std::vector<Index> all(2 * 1074 + 1);
  for (const double value : values) {
    if (value == 0) {
      ++histogram.zeros;
    } else if (std::isfinite(value)) {
      ++all[std::ilogb(value) - lowest];
    } else {
      ++histogram.non_finite;
    }
  }
  const auto is_used = [](Index count) { return count > 0; };
  const auto first = std::find_if(all.begin(), all.end(), is_used);
  if (first == all.end()) return histogram;
  histogram.first_exponent = lowest + (first - all.begin());
  histogram.counts.assign(first, std::find_if(all.rbegin(), all.rend(), is_used).base());
  return histogram;
}

Index non_zero_count(const Histogram& histogram) {
  return std::accumulate(histogram.counts.begin(), histogram.counts.end(), histogram.non_finite);
}

RangeShares shares_in_range(const Histogram& histogram, double scale) {
  const FormatInfo& format = info(histogram.format);
  const auto total = static_cast<double>(std::max<Index>(1, non_zero_count(histogram)));
  const auto share_below = [&](double exponent) {
    double count = 0;
    double start = static_cast<double>(histogram.first_exponent) + std::log2(scale);
    for (const Index bin : histogram.counts) {
      count += static_cast<double>(bin) * std::clamp(exponent - start, 0.0, 1.0);
      start += 1;
    }
    return count / total;
  };
  const double flushed = share_below(std::log2(format.smallest()) - 1);
  const double all = static_cast<double>(non_zero_count(histogram)) / total;
  return {flushed, share_below(format.min_exponent()) - flushed,
          std::max(0.0, all - share_below(std::log2(format.largest)))};
}

}  // namespace mantissa
