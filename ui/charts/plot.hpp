// A chart's data as axis ranges and thinned traces, ready to draw.
#pragma once

#include "ui/charts/plot_geometry.hpp"

namespace mantissa::ui {

/// The edges of a band about a curve. The lower may be NaN, for below any logarithm.
struct Ribbon {
  QList<QPointF> upper, lower;
};

struct Plot {
  Interval x, y;
  std::vector<Trace> curves;         ///< One for each of the spec's, not yet clipped.
  std::vector<Ribbon> ribbons;       ///< Likewise; most are empty.
  std::vector<QList<double>> marks;  ///< Likewise: those in view that can be told apart.
};

/// `width` is about the plot's, in pixels. The curves are thinned to about `max_points` in all.
/// Bars run along x, and each takes one unit of y.
Plot plot_of(const ChartSpec& spec, const Zoom& zoom, double width, double max_points = 1e9);

/// The x range of the whole data.
Interval full_x_range(const ChartSpec& spec);

}  // namespace mantissa::ui
