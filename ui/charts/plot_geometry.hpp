// From values to what can safely be handed to Qt Charts: finite, few, and inside the plot.
// Coordinates are those of the axes, so y is a logarithm on a logarithmic scale.
#pragma once

#include <QList>
#include <QPointF>

#include <optional>
#include <span>

#include "ui/charts/chart_spec.hpp"

namespace mantissa::ui {

struct Interval {
  double low = 0;
  double high = 1;

  double size() const { return high - low; }
  bool contains(double value) const { return value >= low && value <= high; }
  double at(double fraction) const { return low + fraction * size(); }
  double fraction(double value) const { return (value - low) / size(); }
  bool operator==(const Interval&) const = default;
};

/// An axis without a range fits the data.
struct Zoom {
  std::optional<Interval> x, y;

  bool is_active() const { return x || y; }
};

/// NaN for a value that has no place on the scale.
double to_axis(Scale scale, double value);
double from_axis(Scale scale, double position);

struct Trace {
  QList<QList<QPointF>> lines;
  QList<QPointF> dots;  ///< Values with a gap on both sides.
};

/// Keeps the least and the greatest value of each of `columns` columns, so no spike is lost.
/// `values` stand at x = 1, 2, 3 and so on; one beyond each end of `x` is included.
Trace thin_out(std::span<const double> values, Scale scale, Interval x, int columns,
               std::span<const Extremes> extremes = {});

/// Cuts lines where they leave the box.
Trace clipped(const Trace& trace, Interval x, Interval y);

/// The points at which the lines cross `count` evenly spaced values of `x`.
QList<QPointF> markers_on(const Trace& trace, Interval x, int count, double phase);

/// About `count` ticks at round values, and never under three. `whole` asks for whole numbers.
std::vector<Tick> ticks_for(Interval range, Scale scale, int count, bool whole = false);

/// Widened to round values, and never empty, so that a live axis moves seldom.
Interval rounded_out(Interval range, Scale scale);

/// Likewise, and at least `reach` to either side.
Interval centred_on_zero(double reach);

/// Four digits, with no exponent for everyday sizes.
QString value_text(double value);

}  // namespace mantissa::ui
