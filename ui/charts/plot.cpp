#include "ui/charts/plot.hpp"

#include <cmath>
#include <limits>

namespace mantissa::ui {
namespace {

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

std::vector<Trace> traces_of(const ChartSpec& spec, Interval x, double width, double max_points) {
  const double max_columns = max_points / 2 / static_cast<double>(spec.curves.size() + 1);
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
    traces.push_back(thin_out(
        values, spec.scale, x, static_cast<int>(std::min(width / column_pixels, max_columns)),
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
    double bottom = curve.values[i] - curve.deviations[i];
    // A bottom near zero would plunge down a log axis, and look like a collapse that no seed had.
    if (scale != Scale::Linear && !curve.lowest.empty()) bottom = std::max(bottom, curve.lowest[i]);
    ribbon.lower.push_back({place, to_axis(scale, bottom)});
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
  if (spec.is_centred) return centred_on_zero(std::max(-range.low, range.high));
  const bool includes_zero = spec.includes_zero && spec.scale == Scale::Linear;
  const bool starts_at_zero = includes_zero && range.low > 0;
  if (includes_zero) cover(0);
  // A symbol on the plot's edge would be cut in half.
  if (spec.curves.front().symbol) range = {starts_at_zero ? 0 : range.at(-0.04), range.at(1.04)};
  // A band's name needs room.
  if (!spec.bands.empty()) range.high = range.at(1.12);
  range = rounded_out(range, spec.scale);
  // Scales are powers of two, which would lie on the plot's edges.
  return spec.scale == Scale::Log2 ? Interval{range.low - 0.5, range.high + 0.5} : range;
}

QList<double> mark_places(const Marks& marks, Interval x, double width) {
  const double min_gap = 3 * x.size() / width;
  QList<double> places;
  for (auto step = marks.steps.begin();
       step != marks.steps.end() && static_cast<double>(*step) <= x.high;) {
    if (static_cast<double>(*step) >= x.low) places.push_back(static_cast<double>(*step));
    const double next = places.empty() ? x.low : places.back() + min_gap;
    step = std::partition_point(step + 1, marks.steps.end(),
                                [&](Index later) { return static_cast<double>(later) < next; });
  }
  return places;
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

Plot plot_of(const ChartSpec& spec, const Zoom& zoom, double width, double max_points) {
  Plot plot{zoom.x.value_or(full_x_range(spec))};
  plot.curves = traces_of(spec, plot.x, width, max_points);
  if (!spec.bars.empty() || !spec.map.cells.empty()) {
    plot.y = {0, static_cast<double>(std::ssize(spec.bars) + spec.map.rows.size())};
    return plot;
  }
  for (const Curve& curve : spec.curves)
    plot.ribbons.push_back(ribbon_of(curve, spec.scale, plot.x, width));
  plot.y = zoom.y ? *zoom.y : y_range_of(spec, plot);
  for (const Marks& marks : spec.marks) plot.marks.push_back(mark_places(marks, plot.x, width));
  return plot;
}

}  // namespace mantissa::ui
