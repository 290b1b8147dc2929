#include "ui/charts/figure.hpp"

#include <QAreaSeries>
#include <QBarSet>
#include <QCategoryAxis>
#include <QFontMetricsF>
#include <QGraphicsLayout>
#include <QHorizontalStackedBarSeries>
#include <QLineSeries>
#include <QScatterSeries>

#include "ui/charts/annotations.hpp"
#include "ui/charts/drawn_spec.hpp"
#include "ui/charts/markers.hpp"

namespace mantissa::ui {
namespace {

QScatterSeries::MarkerShape shape_of(std::optional<Symbol> symbol) {
  if (symbol == Symbol::Triangle) return QScatterSeries::MarkerShapeTriangle;
  if (symbol == Symbol::Diamond) return QScatterSeries::MarkerShapeRotatedRectangle;
  return symbol == Symbol::Box ? QScatterSeries::MarkerShapeRectangle
                               : QScatterSeries::MarkerShapeCircle;
}

QScatterSeries::MarkerShape shape_of(Marker marker) {
  constexpr std::array shapes{
      QScatterSeries::MarkerShapeRectangle, QScatterSeries::MarkerShapeCircle,
      QScatterSeries::MarkerShapeStar,      QScatterSeries::MarkerShapeRotatedRectangle,
      QScatterSeries::MarkerShapeTriangle,  QScatterSeries::MarkerShapePentagon};
  return shapes.at(static_cast<std::size_t>(marker.shape));
}

/// Qt Charts reads a label as HTML, drops one that it has already, and gives a long one the plot's
/// room.
QString label_of(const QString& text, Index number) {
  constexpr int max_letters = 36;
  const QString shown = text.size() > max_letters
                            ? text.left(max_letters / 2) + "…" + text.right(max_letters / 2)
                            : text;
  return shown.toHtmlEscaped() + QString("<!--%1-->").arg(number);
}

/// Qt Charts hides labels that would overlap, but takes time in the square of their number.
std::vector<Tick> named_ticks(std::vector<Tick> all, Interval shown) {
  constexpr Index max_ticks = 60;
  std::erase_if(all, [&](const Tick& tick) { return !shown.contains(tick.position); });
  std::sort(all.begin(), all.end(),
            [](const Tick& a, const Tick& b) { return a.position < b.position; });
  std::vector<Tick> ticks;
  for (Index tick = 0; tick < std::ssize(all); tick += ceil_div(std::ssize(all), max_ticks))
    ticks.push_back({all[tick].position, label_of(all[tick].label, tick)});
  return ticks;
}

/// As many of a heat map's rows as there is room to name.
std::vector<Tick> row_ticks(const QStringList& rows, int most, const QFont& font,
                            double chart_width) {
  const double room = 0.36 * chart_width;  // Qt Charts clips what is wider than two fifths.
  std::vector<Tick> ticks;
  const Index stride = ceil_div(rows.size(), std::max(most, 1));
  for (Index row = (rows.size() - 1) / stride * stride; row >= 0; row -= stride) {
    const QString name = QFontMetricsF(font).elidedText(rows[row], Qt::ElideMiddle, room);
    ticks.push_back({static_cast<double>(rows.size() - row) - 0.5, label_of(name, row)});
  }
  return ticks;
}

}  // namespace

Figure::Figure(Medium medium, Lettering lettering)
    : medium_(medium), annotations_(new Annotations(spec_, this)) {
  // In pixels and unhinted, so that text takes the same room on a screen and in any file.
  if (medium == Medium::File) font_.setHintingPreference(QFont::PreferNoHinting);
  legend()->hide();
  layout()->setContentsMargins(0, 0, 0, 0);
  setBackgroundRoundness(medium == Medium::Screen ? 4 : 0);
  // Ticks of our own make a logarithmic axis that no zero or narrow range can blank.
  for (Axis* axis : {&x_, &y_}) {
    axis->item = new QCategoryAxis;
    axis->item->setLabelsPosition(QCategoryAxis::AxisLabelsPositionOnValue);
    axis->item->setTruncateLabels(false);
    addAxis(axis->item, axis == &x_ ? Qt::AlignBottom : Qt::AlignLeft);
  }
  set_lettering(lettering);
}

void Figure::set_lettering(Lettering lettering) {
  font_.setPixelSize(lettering.font_pixels);
  weight_ = lettering.weight;
  for (Axis* axis : {&x_, &y_}) {
    axis->item->setLabelsFont(font_);
    axis->item->setTitleFont(font_);
  }
}

void Figure::set_spec(ChartSpec spec, Theme theme) {
  spec_ = as_drawn(std::move(spec));
  all_bars_ = spec_.bars;
  whole_subtitle_ = spec_.subtitle;
  theme_ = theme;
  redraw();
}

void Figure::set_zoom(const Zoom& zoom) {
  zoom_ = zoom;
  redraw();
}

void Figure::set_min_text_margins(QMarginsF margins) {
  min_text_margins_ = margins;
  redraw();
}

/// Leaves out the last bars, and says so, where their names would overlap.
void Figure::fit_bars() {
  constexpr double row_pixels = 17;
  const auto most = std::max<Index>(
      8, static_cast<Index>((size().height() - 13 * font_.pixelSize()) / row_pixels));
  spec_.bars.assign(all_bars_.begin(), all_bars_.begin() + std::min(most, std::ssize(all_bars_)));
  spec_.subtitle = whole_subtitle_;
  if (most < std::ssize(all_bars_))
    spec_.subtitle += QString(". Only the first %1 of %2 fit").arg(most).arg(all_bars_.size());
}

void Figure::redraw() {
  fit_bars();
  const double em = font_.pixelSize();
  const bool has_bars = !spec_.bars.empty();
  const bool has_map = !spec_.map.cells.empty();
  setBackgroundBrush(theme_.paper());
  text_margins_ = annotations_->arrange(size(), font_, theme_);
  const int top = qRound(std::max(text_margins_.top(), min_text_margins_.top()));
  const int bottom = qRound(std::max(text_margins_.bottom(), min_text_margins_.bottom()));
  // The last tick labels reach past the plot's top and right.
  setMargins({2, top + qRound(0.8 * em), qRound(1.7 * em), bottom + 2});

  const double width = std::max(50.0, size().width() - 6 * em);
  const double height = std::max(50.0, size().height() - top - bottom - 5 * em);
  plot_ = plot_of(spec_, zoom_, width, height);

  for (QAbstractSeries* series : std::exchange(made_afresh_, {})) {
    removeSeries(series);
    delete series;
  }
  if (has_bars) draw_bars();
  for (std::size_t curve = 0; curve < plot_.ribbons.size(); ++curve)
    draw_ribbon(spec_.curves[curve], plot_.ribbons[curve]);
  for (std::size_t curve = spec_.curves.size(); curve-- > 0;) {
    if (spec_.curves[curve].filled) draw_area(spec_.curves[curve], plot_.curves[curve]);
  }
  for (std::size_t curve = 0; curve < spec_.curves.size(); ++curve) {
    if (!spec_.curves[curve].filled) draw_curve(spec_.curves[curve], plot_.curves[curve]);
  }
  for (std::size_t marks = 0; marks < spec_.marks.size(); ++marks) {
    draw_points(plot_.marks[marks], spec_.marks[marks].colour, spec_.marks[marks].symbol);
  }
  empty_unused(lines_);
  empty_unused(points_);

  set_axis(x_, plot_.x,
           !spec_.x_ticks.empty() ? named_ticks(spec_.x_ticks, plot_.x)
                                  : ticks_for(plot_.x, spec_.x_scale,
                                              static_cast<int>(width / ((has_map ? 7 : 4) * em)),
                                              !has_bars && !spec_.x_range),
           spec_.x_title);
  set_axis(y_, plot_.y,
           has_bars  ? std::vector<Tick>()
           : has_map ? row_ticks(spec_.map.rows, static_cast<int>(height / (1.6 * em)), font_,
                                 size().width())
                     : ticks_for(plot_.y, spec_.scale, static_cast<int>(height / (2.5 * em))),
           spec_.y_title);
  x_.item->setVisible(!spec_.is_empty());
  x_.item->setGridLineVisible(!has_bars && spec_.x_ticks.empty());
  // Beside bars it draws nothing, but without it Qt Charts drops the label at zero.
  y_.item->setVisible(!spec_.is_empty());
  y_.item->setLineVisible(!has_bars);
  y_.item->setGridLineVisible(!has_bars);
  layout()->invalidate();
  layout()->activate();
  annotations_->set_plot(plotArea(), plot_.x, bar_rects());
}

QPointF Figure::to_axes(QPointF position) const {
  const QRectF area = plotArea();
  return {plot_.x.at((position.x() - area.left()) / area.width()),
          plot_.y.at((area.bottom() - position.y()) / area.height())};
}

QPointF Figure::from_axes(QPointF point) const {
  const QRectF area = plotArea();
  return {area.left() + plot_.x.fraction(point.x()) * area.width(),
          area.bottom() - plot_.y.fraction(point.y()) * area.height()};
}

template <class Series>
Series* Figure::next_from(Pool<Series>& pool) {
  if (pool.used == pool.series.size()) {
    const QList<QGraphicsItem*> before = childItems();
    attach(pool.series.emplace_back(new Series));
    // Series stack in the order in which they came, but points belong over every line.
    if constexpr (std::is_same_v<Series, QScatterSeries>) {
      for (QGraphicsItem* item : childItems()) {
        if (!before.contains(item)) item->setZValue(item->zValue() + 1);
      }
    }
  }
  return pool.series[pool.used++];
}

template <class Series>
void Figure::empty_unused(Pool<Series>& pool) {
  for (std::size_t i = std::exchange(pool.used, 0); i < pool.series.size(); ++i) {
    if (pool.series[i]->count() > 0) pool.series[i]->clear();
  }
}

void Figure::attach(QAbstractSeries* series) {
  addSeries(series);
  series->attachAxis(x_.item);
  series->attachAxis(y_.item);
}

// Qt Charts compares ranges with a tolerance and overflows on huge ones, so it is only ever given
// fractions of the plot. That also spares it rebuilding every series when a range moves.
QList<QPointF> Figure::as_fractions(QList<QPointF> points) const {
  for (QPointF& point : points) point = {plot_.x.fraction(point.x()), plot_.y.fraction(point.y())};
  return points;
}

void Figure::set_axis(Axis& axis, Interval range, std::vector<Tick> ticks, const QString& title) {
  QCategoryAxis& item = *axis.item;
  for (Tick& tick : ticks) tick.position = range.fraction(tick.position);
  if (ticks != axis.ticks) {
    for (const QString& label : item.categoriesLabels()) item.remove(label);
    item.setStartValue(-1);
    for (const Tick& tick : ticks) item.append(tick.label, tick.position);
    axis.ticks = std::move(ticks);
  }
  if (&axis == &y_ && !spec_.bars.empty()) {
    item.setRange(range.low, range.high);  // Bars stand at whole numbers.
  } else {
    item.setRange(0, 1);
  }
  item.setTitleText(title.toHtmlEscaped());
  item.setTitleBrush(theme_.ink());
  item.setLabelsBrush(theme_.muted_ink());
  item.setGridLinePen(QPen(theme_.grid(), 1));
  item.setLinePen(QPen(theme_.faded(theme_.ink(), 0.4), 1));
}

void Figure::draw_curve(const Curve& curve, const Trace& whole) {
  const Interval y = plot_.y;
  const Trace trace =
      clipped(whole, plot_.x, medium_ == Medium::File ? y : Interval{y.at(-50), y.at(50)});
  QPen pen(curve.colour, curve.width * weight_, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin);
  if (curve.dashed) {
    pen.setCapStyle(Qt::FlatCap);
    pen.setDashPattern({7 / curve.width, 4 / curve.width});
  }
  for (const QList<QPointF>& line : trace.lines) {
    QLineSeries* series = next_from(lines_);
    series->setPen(pen);
    series->replace(as_fractions(line));
  }
  if (curve.marker_phase) {
    const int count = std::max(2, static_cast<int>(size().width() / (7 * font_.pixelSize())));
    draw_points(markers_on(clipped(trace, plot_.x, y), plot_.x, count, *curve.marker_phase),
                curve.colour, Symbol::Box, curve.marker);
  }
  if (!trace.dots.empty())
    draw_points(trace.dots, curve.colour, curve.symbol, curve.symbol ? curve.marker : std::nullopt);
}

void Figure::draw_points(const QList<QPointF>& points, const QColor& colour,
                         std::optional<Symbol> symbol, std::optional<int> marker) {
  QScatterSeries* series = next_from(points_);
  const bool is_hollow = marker && marker_of(*marker).is_hollow;
  const bool is_star = marker && marker_of(*marker).shape == Marker::Shape::Star;
  series->setMarkerShape(marker ? shape_of(marker_of(*marker)) : shape_of(symbol));
  const double default_value = spec_.x_range ? 12 : !symbol ? 6 : *symbol == Symbol::Box ? 8 : 9;
  series->setMarkerSize(std::round(default_value * weight_ * (is_star ? 1.6 : 1)));
  series->setPen(is_hollow                           ? QPen(colour, 1.5 * weight_)
                 : symbol == Symbol::Box && !is_star ? QPen(theme_.paper(), 1)
                                                     : QPen(Qt::NoPen));
  series->setBrush(is_hollow ? theme_.paper() : colour);
  series->replace(as_fractions(points));
}

void Figure::draw_ribbon(const Curve& curve, Ribbon ribbon) {
  if (ribbon.upper.size() < 2) return;
  auto* area = new QAreaSeries;
  const auto edge = [&](QList<QPointF>& points) {
    for (QPointF& point : points)
      point.setY(std::fmin(std::fmax(point.y(), plot_.y.low), plot_.y.high));
    auto* line = new QLineSeries(area);
    line->replace(as_fractions(points));
    return line;
  };
  area->setUpperSeries(edge(ribbon.upper));
  area->setLowerSeries(edge(ribbon.lower));
  attach(made_afresh_.emplace_back(area));
  QColor tint = curve.colour;
  tint.setAlphaF(0.18F);
  area->setPen(QPen(Qt::NoPen));
  area->setBrush(tint);
}

void Figure::draw_area(const Curve& curve, const Trace& trace) {
  // An area may run along the plot's edge, so it is flattened there and not cut.
  QList<QPointF> outline;
  for (const QList<QPointF>& line : clipped(trace, plot_.x, {-1e300, 1e300}).lines) outline += line;
  for (QPointF& point : outline) point.setY(std::clamp(point.y(), plot_.y.low, plot_.y.high));
  if (outline.empty()) return;
  auto* area = new QAreaSeries;
  auto* upper = new QLineSeries(area);
  upper->replace(as_fractions(outline));
  area->setUpperSeries(upper);
  attach(made_afresh_.emplace_back(area));
  area->setPen(QPen(Qt::NoPen));
  area->setBrush(curve.colour);
}

double Figure::bar_thickness() const {
  // As a share of its row. Many bars get thin, to leave room for their labels.
  const auto count = static_cast<double>(spec_.bars.size());
  return std::min({0.42, 0.14 * count, std::max(0.2, 2.7 / count)});
}

void Figure::draw_bars() {
  const auto count = std::ssize(spec_.bars);
  std::vector<std::pair<QColor, QList<double>>> sets;  // One a colour, with a value for every bar.
  for (Index bar = 0; bar < count; ++bar) {
    double room = 1;
    for (const Segment& segment : spec_.bars[bar].segments) {
      auto set = std::find_if(sets.begin(), sets.end(),
                              [&](const auto& entry) { return entry.first == segment.colour; });
      if (set == sets.end()) set = sets.emplace(set, segment.colour, QList<double>(count, 0.0));
      room -= set->second[count - 1 - bar] = std::min(room, plot_.x.fraction(segment.value));
    }
  }
  auto* series = new QHorizontalStackedBarSeries;
  series->setBarWidth(bar_thickness());
  for (const auto& [colour, values] : sets) {
    auto* set = new QBarSet({});
    set->append(values);
    set->setBrush(colour);
    set->setPen(QPen(Qt::NoPen));
    series->append(set);
  }
  attach(made_afresh_.emplace_back(series));
}

std::vector<QRectF> Figure::bar_rects() const {
  std::vector<QRectF> rects;
  auto centre = static_cast<double>(spec_.bars.size());
  for (const Bar& bar : spec_.bars) {
    centre -= 1;
    rects.emplace_back(
        from_axes({0, centre + bar_thickness() / 2}),
        from_axes({std::min(bar.total(), plot_.x.high), centre - bar_thickness() / 2}));
  }
  return rects;
}

}  // namespace mantissa::ui
