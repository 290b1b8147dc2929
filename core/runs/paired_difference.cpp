#include "core/runs/paired_difference.hpp"

#include <boost/math/distributions/students_t.hpp>

#include "core/runs/spread.hpp"

namespace mantissa {
namespace {

PairedDifference interval_of(Index pairs, double mean, double deviation, double margin) {
  const auto count = static_cast<double>(pairs);
  const double half =
      quantile(boost::math::students_t(count - 1), 0.975) * deviation / std::sqrt(count);
  return {pairs, mean, deviation, mean - half, mean + half, margin};
}

}  // namespace

Conclusion PairedDifference::conclusion() const {
  if (low >= -margin && high <= margin) return Conclusion::Same;
  return low > 0 || high < 0 ? Conclusion::Different : Conclusion::CannotTell;
}

std::optional<Index> PairedDifference::pairs_needed(Index max_pairs) const {
  for (Index more = pairs; more <= max_pairs; ++more) {
    if (interval_of(more, mean, deviation, margin).conclusion() != Conclusion::CannotTell)
      return more;
  }
  return std::nullopt;
}

PairedDifference paired_difference(std::span<const double> differences, double margin,
                                   double resolution) {
  const Spread spread = spread_of(differences, std::identity());
  const Index pairs = std::ssize(differences);
  if (spread.count < pairs) return {.pairs = pairs, .margin = margin};
  // Two values that are each rounded to the resolution differ by this much from rounding alone.
  const double min_deviation = resolution / std::sqrt(6.0);
  return interval_of(pairs, spread.mean, std::max(spread.deviation, min_deviation), margin);
}

}  // namespace mantissa
