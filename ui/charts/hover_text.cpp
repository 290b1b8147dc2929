#include "ui/charts/hover_text.hpp"

#include <cmath>

#include "ui/charts/plot_geometry.hpp"

namespace mantissa::ui {
namespace {

QString with_unit(const ChartSpec& spec, double value) {
  return (value_text(value) + " " + spec.unit).trimmed();
}

QString value_at(const ChartSpec& spec, const Curve& curve, Index i) {
  const bool has_spread = !curve.deviations.empty() && !std::isnan(curve.deviations[i]);
  return with_unit(spec, curve.all_values()[i]) +
         (has_spread ? " ± " + value_text(curve.deviations[i]) : "");
}

QStringList bar_values(const ChartSpec& spec, double y) {
  const auto number = std::ssize(spec.bars) - 1 - static_cast<Index>(std::floor(y));
  if (number < 0 || number >= std::ssize(spec.bars)) return {};
  const Bar& bar = spec.bars[number];
  QStringList lines{QString("%1 (%2)").arg(bar.source.run, bar.source.kind)};
  for (const Segment& segment : bar.segments) {
    lines.push_back(segment.name + ": " + with_unit(spec, segment.value));
  }
  if (bar.segments.size() > 1) lines.push_back("total: " + with_unit(spec, bar.total()));
  if (!bar.split_at.isEmpty()) lines.push_back("Split as planned at the op " + bar.split_at);
  if (bar.range)
    lines.push_back(value_text(bar.range->first) + " to " + with_unit(spec, bar.range->second));
  return lines;
}

QStringList cell_values(const ChartSpec& spec, QPointF point) {
  const auto row = spec.map.rows.size() - 1 - static_cast<Index>(point.y());
  const auto step = static_cast<Index>(std::floor(point.x()));
  for (const HeatMap::Cell& cell : spec.map.cells) {
    if (cell.row != row || step < cell.steps.begin || step >= cell.steps.end) continue;
    if (!cell.note.isEmpty()) return {cell.note};
    if (!spec.x_ticks.empty())
      return {spec.map.rows.value(row), spec.x_title + ": " + spec.x_label(point.x()), cell.text};
    return {QString("%1, step %2").arg(spec.map.rows.value(row)).arg(cell.steps.begin + 1),
            spec.title + ": " +
                (std::isnan(cell.value) ? "no value, as for a skipped step"
                                        : with_unit(spec, cell.value))};
  }
  return {};
}

QStringList placed_values(const ChartSpec& spec, double x, double reach) {
  QStringList lines;
  for (const Curve& curve : spec.curves) {
    for (Index i = 0; curve.in_tooltip && i < std::ssize(curve.positions); ++i) {
      const double place = curve.positions[i];
      const QString value = value_at(spec, curve, i);
      if (curve.is_histogram && x >= place && x < place + 1) {
        lines.push_back(
            QString("%1 to %2: %3")
                .arg(value_text(std::exp2(place)), value_text(std::exp2(place + 1)), value));
      } else if (!curve.is_histogram && std::abs(x - place) <= reach) {
        lines.push_back(QString("%1: %2; %3: %4  %5")
                            .arg(curve.source.run, value, spec.x_title,
                                 spec.x_ticks.empty() ? value_text(place) : spec.x_label(place),
                                 curve.point_names.value(i))
                            .trimmed());
      }
    }
  }
  return lines;
}

}  // namespace

QStringList values_at(const ChartSpec& spec, QPointF point, double x_tolerance) {
  if (!spec.bars.empty()) return bar_values(spec, point.y());
  if (!spec.map.cells.empty()) return cell_values(spec, point);
  if (!spec.curves.empty() && !spec.curves.front().positions.empty())
    return placed_values(spec, point.x(), 3 * x_tolerance);
  const Index x = std::max(1L, std::lround(point.x()));
  QStringList lines;
  for (const Curve& curve : spec.curves) {
    if (!curve.in_tooltip || x > std::ssize(curve.all_values())) continue;
    const QString value = value_at(spec, curve, x - 1);
    const QString op = curve.point_names.value(x - 1);
    if (curve.filled) {
      if (lines.empty()) lines.push_back(op);
      lines.push_back(curve.name + ": " + value);
    } else {
      lines.push_back(
          QString("%1, %2: %3").arg(curve.source.run, op.isEmpty() ? curve.name : op, value));
    }
  }
  for (const Marks& marks : spec.marks) {
    const auto reach = static_cast<Index>(x_tolerance);
    const auto near = std::lower_bound(marks.steps.begin(), marks.steps.end(), x - reach);
    if (near == marks.steps.end() || *near > x + reach) continue;
    lines.push_back(QString("%1: %2 at %3")
                        .arg(marks.source.run,
                             marks.labels.value(near - marks.steps.begin(), marks.name),
                             QString::number(*near)));
  }
  if (!lines.empty()) lines.push_front(QString("%1: %2").arg(spec.x_title).arg(x));
  return lines;
}

}  // namespace mantissa::ui
