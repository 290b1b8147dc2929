#include "ui/charts/figure.hpp"

#include <QPainter>

#include <cmath>

#include "ui/charts/series_layer.hpp"
#include "ui/charts/symbols.hpp"

namespace mantissa::ui {
namespace {

void paint_whisker(QPainter& painter, QRectF range, QRectF bar, const FigureStyle& style) {
  const double middle = bar.center().y();
  const double reach = std::min(0.4 * style.em(), bar.height() / 2);
  painter.setPen(QPen(style.theme.ink(), 1.2 * style.weight));
  painter.drawLine(QPointF(range.left(), middle), QPointF(range.right(), middle));
  for (const double end : {range.left(), range.right()})
    painter.drawLine(QPointF(end, middle - reach), QPointF(end, middle + reach));
}

/// Precisions often give the same value, and a marker under another would look like a missing run.
/// So at a sweep's few points, it grows with the number of those that will cover it.
double growth_of(const Panel& panel, std::size_t curve, QPointF centre, double side) {
  constexpr std::size_t max_curves = 6;
  const std::vector<Trace>& traces = panel.plot.curves;
  if (panel.spec->x_ticks.empty() || traces.size() > max_curves) return 1;
  const auto covers = [&](const Trace& trace) {
    return std::ranges::any_of(trace.dots, [&](QPointF dot) {
      return QLineF(panel.from_axes(dot), centre).length() < 0.5 * side;
    });
  };
  const auto above = std::ranges::count_if(std::span(traces).subspan(curve + 1), covers);
  return 1 + 0.55 * std::min(2.0, static_cast<double>(above));
}

}  // namespace

Figure::Figure() = default;
Figure::~Figure() = default;

Index Figure::series_count() const {
  Index count = 0;
  for (const auto& layer : layers_) count += layer->series_count();
  return count;
}

void Figure::set_spec(ChartSpec spec) {
  layout_ = {};
  spec_ = std::move(spec);
}

void Figure::arrange(QSizeF size, const Zoom& zoom, const FigureStyle& style) {
  style_ = style;
  layout_ = lay_out(spec_, zoom, size, style);
}

void Figure::paint(QPainter& painter) {
  painter.save();
  painter.setRenderHints(QPainter::Antialiasing | QPainter::TextAntialiasing);
  for (std::size_t number = 0; number < layout_.panels.size(); ++number) {
    const Panel& panel = layout_.panels[number];
    paint_axes(painter, panel);
    paint_areas(painter, panel);
    paint_bars(painter, panel);
    if (panel.spec->curves.empty()) continue;
    while (layers_.size() <= number) layers_.push_back(std::make_unique<SeriesLayer>());
    layers_[number]->show(panel, style_);
    layers_[number]->paint(painter);
    paint_points(painter, panel);
  }
  paint_events(painter);
  for (const auto& [entry, cell] : layout_.swatches)
    paint_swatch(painter, entry, cell, style_.theme);
  for (const Label& label : layout_.labels) label.paint(painter);
  painter.restore();
}

void Figure::paint_axes(QPainter& painter, const Panel& panel) const {
  const ChartSpec& spec = *panel.spec;
  const QRectF area = panel.area;
  const double width = style_.medium == Medium::File ? 0.8 * style_.weight : 1;
  const QPen frame(style_.theme.faded(style_.theme.ink(), 0.4), width);
  painter.setRenderHint(QPainter::Antialiasing, style_.medium == Medium::File);
  for (const Tick& tick : panel.x_ticks) {
    const double x = panel.from_axes({tick.position, 0}).x();
    // Lines would cross the names of bars.
    const bool has_grid = spec.bars.empty() || !layout_.names_bars;
    if (!spec.x_ticks.empty() && !spec.map.cells.empty()) break;
    painter.setPen(has_grid ? QPen(style_.theme.grid(), width) : frame);
    painter.drawLine(QPointF(x, has_grid ? area.top() : area.bottom() + 0.25 * style_.em()),
                     QPointF(x, area.bottom()));
  }
  for (const Tick& tick : spec.map.cells.empty() ? panel.y_ticks : std::vector<Tick>()) {
    const double y = panel.from_axes({0, tick.position}).y();
    painter.setPen(tick.position == 0 && spec.is_centred ? frame
                                                         : QPen(style_.theme.grid(), width));
    painter.drawLine(QPointF(area.left(), y), QPointF(area.right(), y));
  }
  painter.setPen(frame);
  if (!spec.is_centred) painter.drawLine(area.bottomLeft(), area.bottomRight());
  painter.setRenderHint(QPainter::Antialiasing);
}

void Figure::paint_areas(QPainter& painter, const Panel& panel) {
  painter.setRenderHint(QPainter::Antialiasing, false);  // It would leave seams between cells.
  for (const HeatMap::Cell& cell : panel.spec->map.cells) {
    if (const QRectF rect = panel.rect_of(cell); !rect.isEmpty())
      painter.fillRect(rect, cell.colour);
  }
  for (const Band& band : panel.spec->bands)
    painter.fillRect(panel.strip(band.low, band.high), translucent(band.colour, 0.2F));
  painter.setRenderHint(QPainter::Antialiasing);
  painter.setPen(Qt::NoPen);
  const Interval y = panel.plot.y;
  for (std::size_t curve = 0; curve < panel.plot.ribbons.size(); ++curve) {
    const auto& [upper, lower] = panel.plot.ribbons[curve];
    if (upper.size() < 2) continue;
    QPolygonF outline = upper + QList<QPointF>(lower.rbegin(), lower.rend());
    for (QPointF& point : outline)
      point = panel.from_axes({point.x(), std::fmin(std::fmax(point.y(), y.low), y.high)});
    painter.setBrush(translucent(panel.spec->curves[curve].colour, 0.18F));
    painter.drawPolygon(outline);
  }
}

void Figure::paint_bars(QPainter& painter, const Panel& panel) const {
  for (std::size_t number = 0; number < panel.bars.size(); ++number) {
    const Bar& bar = panel.spec->bars[number];
    const QRectF rect = panel.bars[number];
    const bool is_thick = rect.height() >= 3;
    painter.setRenderHint(QPainter::Antialiasing, false);
    painter.fillRect(QRectF(rect.topLeft(), rect.size().expandedTo({0, 0.6})), bar.colour);
    double start = 0;
    for (const Segment& segment : layout_.names_bars ? bar.segments : std::vector<Segment>()) {
      const QRectF part = panel.strip(start, start + segment.value);
      start += segment.value;
      if (part.width() > 0)
        painter.fillRect(QRectF(part.left(), rect.top(), part.width(), rect.height()),
                         segment.colour);
    }
    painter.setRenderHint(QPainter::Antialiasing);
    if (bar.hatched && is_thick) paint_hatching(painter, rect, style_.theme);
    if (bar.range && is_thick)
      paint_whisker(painter, panel.strip(bar.range->first, bar.range->second), rect, style_);
  }
}

void Figure::paint_points(QPainter& painter, const Panel& panel) const {
  const Plot& plot = panel.plot;
  for (std::size_t number = 0; number < plot.curves.size(); ++number) {
    const Curve& curve = panel.spec->curves[number];
    if (!curve.marker_phase && plot.curves[number].dots.empty()) continue;
    const Trace trace = clipped(plot.curves[number], plot.x, plot.y);
    QList<QPointF> points = trace.dots;
    if (curve.marker_phase) {
      const int count = std::max(2, static_cast<int>(panel.area.width() / (8 * style_.em())));
      points += markers_on(trace, plot.x, count, *curve.marker_phase);
    }
    for (qsizetype point = 0; point < points.size(); ++point) {
      const QPointF centre = panel.from_axes(points[point]);
      const bool is_lone_value = point < trace.dots.size() && !curve.symbol;
      const double side = (is_lone_value ? 5 : curve.marker ? 8 : 11) * style_.weight;
      if (!curve.marker || is_lone_value) {
        paint_symbol(painter, curve.symbol.value_or(Symbol::Dot), curve.colour, centre, side);
        continue;
      }
      paint_marker(painter, *curve.marker, curve.colour, centre,
                   side * growth_of(panel, number, centre, side), style_.theme);
    }
  }
}

void Figure::paint_events(QPainter& painter) const {
  const QRectF lane = layout_.events;
  if (lane.isEmpty()) return;
  const Panel& panel = layout_.panels.front();
  const int rows = std::max(1, spec_.event_rows());
  painter.fillRect(lane, style_.theme.faded(style_.theme.ink(), 0.05));
  for (std::size_t number = 0; number < spec_.marks.size(); ++number) {
    const Marks& marks = spec_.marks[number];
    const double y = lane.top() + lane.height() * (marks.row % rows + 0.7) / (rows + 0.4);
    for (const double x : panel.plot.marks[number]) {
      paint_symbol(painter, marks.symbol, marks.colour, {panel.from_axes({x, 0}).x(), y},
                   (marks.symbol == Symbol::Diamond ? 0.8 : 0.56) * style_.em());
    }
  }
}

}  // namespace mantissa::ui
