#include "ui/charts/plot.hpp"

#include <cmath>
#include <limits>

namespace mantissa::ui {
namespace {

constexpr double mark_row_pixels = 11;

Trace placed_trace(const Curve& curve, Scale scale) {
  QList<QPointF> line;
  for (std::size_t i = 0; i < curve.values.size(); ++i) {
    const QPointF point(curve.positions[i], to_axis(scale, curve.values[i]));
    if (!std::isfinite(point.x()) || !std::isfinite(point.y())) continue;
    line.push_back(point);
    if (curve.is_histogram) line.push_back(point + QPointF(1, 0));
  }
  if (curve.is_histogram && !line.empty()) {
    line.push_front({line.front().x(), 0});
    line.push_back({line.back().x(), 0});
  }
  return {line.size() > 1 ? QList<QList<QPointF>>{line} : QList<QList<QPointF>>{},
          curve.symbol ? line : QList<QPointF>{}};
}

std::vector<Trace> traces_of(const ChartSpec& spec, Interval x, double width) {
  std::vector<Trace> traces;
  std::vector<double> stack;
  for (const Curve& curve : spec.curves) {
    if (!curve.positions.empty()) {
      traces.push_back(placed_trace(curve, spec.scale));
      continue;
    }
    std::span<const double> values = curve.all_values();
    if (curve.filled) {
      stack.resize(values.size());
      for (std::size_t i = 0; i < values.size(); ++i) stack[i] += values[i];
      values = stack;
    }
    // Each column gives two points, and a wide line hides detail anyway.
    const double column_pixels = curve.width > 1 && !curve.filled ? 4 : 2;
    traces.push_back(
        thin_out(values, spec.scale, x, static_cast<int>(width / column_pixels),
                 curve.series ? curve.series->extremes() : std::span<const Extremes>()));
  }
  return traces;
}

Ribbon ribbon_of(const Curve& curve, Scale scale, Interval x, double width) {
  Ribbon ribbon;
  const auto stride =
      curve.positions.empty() ? std::max<Index>(1, static_cast<Index>(4 * x.size() / width)) : 1;
  for (Index i = 0; i < std::ssize(curve.deviations); i += stride) {
    const double place = curve.positions.empty() ? static_cast<double>(i + 1) : curve.positions[i];
    const double top = to_axis(scale, curve.values[i] + curve.deviations[i]);
    if (!x.contains(place) || std::isnan(top)) continue;
    ribbon.upper.push_back({place, top});
    ribbon.lower.push_back({place, to_axis(scale, curve.values[i] - curve.deviations[i])});
  }
  return ribbon;
}

Interval y_range_of(const ChartSpec& spec, const Plot& plot) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  Interval range{infinity, -infinity};
  const auto cover = [&](double y) { range = {std::fmin(range.low, y), std::fmax(range.high, y)}; };
  for (const Ribbon& ribbon : plot.ribbons) {
    for (const QPointF point : ribbon.upper + ribbon.lower) cover(point.y());
  }
  for (const Trace& trace : plot.curves) {
    for (const QPointF dot : trace.dots) cover(dot.y());
    for (const QList<QPointF>& line : trace.lines) {
      for (const QPointF point : line) cover(point.y());
    }
  }
  if (range.low > range.high) return {};
  if (spec.includes_zero && spec.scale == Scale::Linear) cover(0);
  // A symbol on the plot's edge would be cut in half.
  if (spec.curves.front().symbol) range = {range.at(-0.04), range.at(1.04)};
  // A band's name needs room.
  if (!spec.bands.empty()) range.high = range.at(1.12);
  range = rounded_out(range, spec.scale);
  // Scales are powers of two, which would lie on the plot's edges.
  return spec.scale == Scale::Log2 ? Interval{range.low - 0.5, range.high + 0.5} : range;
}

QList<QPointF> mark_points(const Marks& marks, const Plot& plot, double width, double height) {
  const double y = plot.y.at(1 - (marks.row + 0.6) * mark_row_pixels / height);
  const double min_gap = 2 * plot.x.size() / width;
  QList<QPointF> points;
  for (const Index step : marks.steps) {
    const auto x = static_cast<double>(step);
    if (plot.x.contains(x) && (points.empty() || x - points.back().x() >= min_gap)) {
      points.push_back({x, y});
    }
  }
  return points;
}

}  // namespace

Interval full_x_range(const ChartSpec& spec) {
  if (!spec.bars.empty()) {
    double longest = 0;
    for (const Bar& bar : spec.bars)
      longest = std::max(longest, bar.range ? bar.range->second : bar.total());
    return rounded_out({0, longest > 0 ? longest : 1}, Scale::Linear);
  }
  if (spec.x_range) return {spec.x_range->first, spec.x_range->second};
  Index extent = spec.min_x_extent;
  for (const Curve& curve : spec.curves)
    extent = std::max<Index>(extent, std::ssize(curve.all_values()));
  return {0, static_cast<double>(std::max<Index>(extent, 2))};
}

Plot plot_of(const ChartSpec& spec, const Zoom& zoom, double width, double height) {
  Plot plot{zoom.x.value_or(full_x_range(spec))};
  if (!spec.bars.empty()) {
    // A bar's label stands above it.
    plot.y = {-0.32, static_cast<double>(spec.bars.size()) - 0.15};
    return plot;
  }
  if (!spec.map.cells.empty()) {
    plot.y = {0, static_cast<double>(spec.map.rows.size())};
    return plot;
  }
  plot.curves = traces_of(spec, plot.x, width);
  for (const Curve& curve : spec.curves)
    plot.ribbons.push_back(ribbon_of(curve, spec.scale, plot.x, width));
  plot.y = y_range_of(spec, plot);
  if (!spec.marks.empty()) {
    const double band = std::min(0.4, (spec.marks.back().row + 1.2) * mark_row_pixels / height);
    plot.y.high = plot.y.at(1 / (1 - band));
  }
  plot.y = zoom.y.value_or(plot.y);
  for (const Marks& marks : spec.marks)
    plot.marks.push_back(mark_points(marks, plot, width, height));
  return plot;
}

}  // namespace mantissa::ui
