#include "ui/charts/plot_geometry.hpp"

#include <cmath>

namespace mantissa::ui {
namespace {

/// Beyond this, differences of coordinates could overflow.
constexpr double largest_coordinate = 1e300;

bool has_place(Scale scale, double value) {
  return std::isfinite(value) && (scale == Scale::Linear || value > 0);
}

/// The least of 1, 2 or 5 times a power of ten that is no less than `step`.
double round_step(double step) {
  const double decade = std::pow(10, std::floor(std::log10(step)));
  for (const double factor : {1, 2, 5}) {
    if (factor * decade >= step * (1 - 1e-9)) return factor * decade;
  }
  return 10 * decade;
}

template <class Label>
std::vector<Tick> multiples(Interval range, double step, const Label& label) {
  std::vector<Tick> ticks;
  const double first = std::ceil(range.low / step - 1e-9);
  for (int i = 0; i < 100 && (first + i) * step <= range.high + 1e-9 * step; ++i) {
    const double position = (first + i) * step + 0.0;  // Adding zero turns -0 into 0.
    ticks.push_back({std::clamp(position, range.low, range.high), label(position)});
  }
  return ticks;
}

QString tick_text(double value) {
  const double size = std::abs(value);
  if (size >= 1e4 && size < 1e9) {
    return size < 1e6 ? QString::number(value / 1e3, 'g', 9) + "k"
                      : QString::number(value / 1e6, 'g', 9) + "M";
  }
  return QString::number(value, 'g', 10).replace("e-0", "e-").replace("e+", "e");
}

QString power_of_two(double exponent) {
  QString text = "2";
  for (const QChar digit : QString::number(qRound(exponent))) {
    text += digit == '-' ? QChar(u'⁻') : QString("⁰¹²³⁴⁵⁶⁷⁸⁹").at(digit.digitValue());
  }
  return exponent == 0 ? "1" : text;
}

std::vector<Tick> decimal_log_ticks(Interval range, int count) {
  const auto label = [](double position) { return tick_text(std::pow(10, position)); };
  if (range.size() > 2.5) return multiples(range, std::ceil(range.size() / count), label);
  // Too few decades to label: use round values in between.
  std::vector<Tick> ticks;
  if (range.size() < 0.9) {
    const Interval values{std::pow(10, range.low), std::pow(10, range.high)};
    ticks = multiples(values, round_step(values.size() / count), tick_text);
    for (Tick& tick : ticks) tick.position = std::log10(tick.position);
    return ticks;
  }
  for (int decade = static_cast<int>(std::floor(range.low)); decade <= range.high; ++decade) {
    for (const double factor : {1, 2, 5}) {
      const double position = decade + std::log10(factor);
      if (range.contains(position)) ticks.push_back({position, label(position)});
    }
  }
  return ticks;
}

std::vector<Tick> round_ticks(Interval range, Scale scale, int count, bool whole) {
  if (scale == Scale::Log10) return decimal_log_ticks(range, count);
  if (scale == Scale::Log2) return multiples(range, std::ceil(range.size() / count), power_of_two);
  const double step = round_step(range.size() / count);
  return multiples(range, whole ? std::max(step, 1.0) : step, tick_text);
}

/// At the longest fairly round step that gives three.
template <class Text>
std::vector<Tick> three_ticks(Interval range, bool whole, const Text& label) {
  const double decade = std::pow(10, std::floor(std::log10(range.size())));
  for (const double factor : {5.0, 4.0, 3.0, 2.5, 2.0, 1.0, 0.5, 0.4, 0.3}) {
    const double step = factor * decade;
    if (whole && step != std::round(step) && range.size() >= 3) continue;
    if (std::vector<Tick> ticks = multiples(range, step, label); ticks.size() >= 3) return ticks;
  }
  return multiples(range, 0.2 * decade, label);
}

/// The part of the segment, as fractions of it, whose coordinate lies in `range`.
void narrow(Interval& part, double from, double to, Interval range) {
  if (from == to) {
    if (!range.contains(from)) part.high = -1;
    return;
  }
  const double enters = (range.low - from) / (to - from);
  const double leaves = (range.high - from) / (to - from);
  part = {std::max(part.low, std::min(enters, leaves)),
          std::min(part.high, std::max(enters, leaves))};
}

/// Where the least and the greatest value that the axis can show lie, or -1 if there is none.
std::pair<Index, Index> extremes_in(Range column, std::span<const double> values, Scale scale,
                                    std::span<const Extremes> extremes) {
  Extremes::Point least;
  Extremes::Point greatest;
  const auto consider = [&](Extremes::Point point) {
    if (point.place < 0 || !has_place(scale, point.value)) return;
    if (least.place < 0 || point.value < least.value) least = point;
    if (greatest.place < 0 || point.value >= greatest.value) greatest = point;
  };
  for (Index i = column.begin; i < column.end;) {
    if (extremes.empty() || i % Extremes::length != 0 || i + Extremes::length > column.end) {
      consider({i, values[i]});
      ++i;
      continue;
    }
    const Extremes& block = extremes[i / Extremes::length];
    consider(scale == Scale::Linear ? block.least : block.min_positive);
    consider(block.greatest);
    i += Extremes::length;
  }
  return {least.place, greatest.place};
}

}  // namespace

double to_axis(Scale scale, double value) {
  if (!has_place(scale, value)) return std::nan("");
  value = std::clamp(value, -largest_coordinate, largest_coordinate);
  if (scale == Scale::Linear) return value;
  return scale == Scale::Log2 ? std::log2(value) : std::log10(std::max(value, 1e-300));
}

double from_axis(Scale scale, double position) {
  return scale == Scale::Linear ? position : std::pow(scale == Scale::Log2 ? 2 : 10, position);
}

Trace thin_out(std::span<const double> values, Scale scale, Interval x, int columns,
               std::span<const Extremes> extremes) {
  const Range shown{std::max<Index>(0, static_cast<Index>(std::floor(x.low)) - 1),
                    std::min<Index>(std::ssize(values), static_cast<Index>(std::ceil(x.high)))};
  const Index per_column = std::max<Index>(1, static_cast<Index>(x.size() / std::max(columns, 1)));
  Trace trace;
  QList<QPointF> line;
  const auto end_line = [&] {
    if (line.size() == 1) trace.dots.push_back(line.front());
    if (line.size() > 1) trace.lines.push_back(line);
    line.clear();
  };
  const auto keep = [&](Index i) {
    const auto step = static_cast<double>(i + 1);
    if (line.empty() || line.back().x() < step) line.push_back({step, to_axis(scale, values[i])});
  };
  for_each_piece(shown, per_column, [&](Range column) {
    const auto [least, greatest] = extremes_in(column, values, scale, extremes);
    if (least < 0) {
      end_line();
    } else {
      keep(std::min(least, greatest));
      keep(std::max(least, greatest));
    }
  });
  end_line();
  return trace;
}

Trace clipped(const Trace& trace, Interval x, Interval y) {
  Trace inside;
  for (const QPointF dot : trace.dots) {
    if (x.contains(dot.x()) && y.contains(dot.y())) inside.dots.push_back(dot);
  }
  for (const QList<QPointF>& line : trace.lines) {
    bool continues = false;
    for (qsizetype i = 1; i < line.size(); ++i) {
      const QPointF from = line[i - 1];
      const QPointF to = line[i];
      Interval part;
      narrow(part, from.x(), to.x(), x);
      narrow(part, from.y(), to.y(), y);
      if (part.low > part.high) {
        continues = false;
        continue;
      }
      const auto point = [&](double fraction) {
        return QPointF(std::clamp(std::lerp(from.x(), to.x(), fraction), x.low, x.high),
                       std::clamp(std::lerp(from.y(), to.y(), fraction), y.low, y.high));
      };
      if (!continues) inside.lines.push_back({point(part.low)});
      inside.lines.back().push_back(point(part.high));
      continues = part.high == 1;
    }
  }
  return inside;
}

QList<QPointF> markers_on(const Trace& trace, Interval x, int count, double phase) {
  QList<QPointF> markers;
  for (int marker = 0; marker < count; ++marker) {
    const double place = x.at((marker + phase) / count);
    for (const QList<QPointF>& line : trace.lines) {
      const auto after = std::partition_point(line.begin(), line.end(),
                                              [&](QPointF point) { return point.x() < place; });
      if (after == line.begin() || after == line.end()) continue;
      const QPointF before = *std::prev(after);
      markers.push_back({place, std::lerp(before.y(), after->y(),
                                          Interval{before.x(), after->x()}.fraction(place))});
    }
  }
  return markers;
}

std::vector<Tick> ticks_for(Interval range, Scale scale, int count, bool whole) {
  std::vector<Tick> ticks = round_ticks(range, scale, std::max(count, 2), whole);
  if (ticks.size() >= 3 && std::ssize(ticks) <= std::max(count, 2) + 2) return ticks;
  if (scale == Scale::Linear) return three_ticks(range, whole, tick_text);
  if (range.size() >= 3) {
    return three_ticks(range, true, [&](double position) {
      return scale == Scale::Log2 ? power_of_two(position) : tick_text(from_axis(scale, position));
    });
  }
  // Too few powers lie in it, so the ticks stand evenly, at values of as few digits as will do.
  ticks.clear();
  const int digits = std::clamp(2 - static_cast<int>(std::floor(std::log10(range.size()))), 1, 10) -
                     (scale == Scale::Log10 && range.size() > 1.5 ? 1 : 0);
  for (const double fraction : {0.12, 0.5, 0.88}) {
    const double value =
        QString::number(from_axis(scale, range.at(fraction)), 'g', digits).toDouble();
    ticks.push_back({std::clamp(to_axis(scale, value), range.low, range.high), tick_text(value)});
  }
  return ticks;
}

Interval centred_on_zero(double reach) {
  const double end = reach > 1e-290 ? round_step(reach) : 1;
  return {-end, end};
}

Interval rounded_out(Interval range, Scale scale) {
  const double size = std::max(std::abs(range.low), std::abs(range.high));
  if (range.size() <= 1e-9 * size || size < 1e-290) {
    const double margin = scale == Scale::Linear && size >= 1e-290 ? size / 10 : 0.5;
    range = {range.low - margin, range.high + margin};
  }
  const double step = scale == Scale::Log2 ? 1 : round_step(range.size() / 12);
  return {std::floor(range.low / step) * step, std::ceil(range.high / step) * step};
}

QString value_text(double value) {
  const double size = std::abs(value);
  if (size >= 1e4 && size < 1e9) return QString::number(value, 'f', 0);
  return std::isnan(value) ? "NaN" : QString::number(value, 'g', 4);
}

}  // namespace mantissa::ui
