#include "ui/charts/series_layer.hpp"

#include <QAreaSeries>
#include <QChart>
#include <QGraphicsLayout>
#include <QLineSeries>
#include <QPainter>
#include <QValueAxis>

#include <utility>

#include "ui/charts/symbols.hpp"

namespace mantissa::ui {
namespace {

// Qt Charts compares ranges with a tolerance and overflows on huge ones, so it is only ever given
// fractions of the plot. That also spares it rebuilding every series when a range moves.
QList<QPointF> as_fractions(QList<QPointF> points, const Plot& plot) {
  for (QPointF& point : points) point = {plot.x.fraction(point.x()), plot.y.fraction(point.y())};
  return points;
}

}  // namespace

SeriesLayer::SeriesLayer() : chart_(new QChart) {
  scene_.setItemIndexMethod(QGraphicsScene::NoIndex);
  scene_.addItem(chart_);
  chart_->legend()->hide();
  chart_->setBackgroundVisible(false);
  chart_->setMargins({});
  chart_->layout()->setContentsMargins(0, 0, 0, 0);
  chart_->setMinimumSize(1, 1);
  for (const Qt::Alignment side : {Qt::AlignBottom, Qt::AlignLeft}) {
    auto* axis = new QValueAxis;
    axis->setRange(0, 1);
    axis->setVisible(false);
    chart_->addAxis(axis, side);
  }
}

void SeriesLayer::show(const Panel& panel, const FigureStyle& style) {
  const std::vector<Curve>& curves = panel.spec->curves;
  for (QAbstractSeries* series : std::exchange(areas_, {})) {
    chart_->removeSeries(series);
    delete series;
  }
  if (std::exchange(area_, panel.area).size() != panel.area.size()) {
    for (QLineSeries* series : lines_) series->clear();  // Or each would be laid out twice.
    chart_->setGeometry({{}, area_.size()});
    chart_->layout()->invalidate();
    chart_->layout()->activate();
  }
  for (std::size_t curve = curves.size(); curve-- > 0;) {
    if (curves[curve].filled) add_area(panel, curves[curve], panel.plot.curves[curve]);
  }
  // SVG cannot clip, so lines for a file are cut exactly at the plot's edge. The screen clips for
  // itself, and is spared the many short series that this can make.
  const Interval y = panel.plot.y;
  const Interval kept = style.medium == Medium::File ? y : Interval{y.at(-50), y.at(50)};
  used_lines_ = 0;
  for (std::size_t number = 0; number < curves.size(); ++number) {
    const Curve& curve = curves[number];
    if (curve.filled) continue;
    const QPen pen = line_pen(curve.colour, curve.width * style.weight, curve.dash);
    for (const QList<QPointF>& line :
         clipped(panel.plot.curves[number], panel.plot.x, kept).lines) {
      QLineSeries& series = next_line();
      if (series.pen() != pen) series.setPen(pen);
      series.replace(as_fractions(line, panel.plot));
    }
  }
  for (std::size_t line = used_lines_; line < lines_.size(); ++line) {
    if (lines_[line]->count() > 0) lines_[line]->clear();
  }
}

void SeriesLayer::paint(QPainter& painter) {
  painter.setBrush(Qt::NoBrush);  // Qt Charts would fill a dashed line with it.
  if (used_lines_ + areas_.size() > 0)
    scene_.render(&painter, area_, {{}, area_.size()}, Qt::IgnoreAspectRatio);
}

Index SeriesLayer::series_count() const {
  return chart_->series().size();
}

QLineSeries& SeriesLayer::next_line() {
  if (used_lines_ == lines_.size()) attach(lines_.emplace_back(new QLineSeries));
  return *lines_[used_lines_++];
}

void SeriesLayer::attach(QAbstractSeries* series) {
  chart_->addSeries(series);
  for (QAbstractAxis* axis : chart_->axes()) series->attachAxis(axis);
}

void SeriesLayer::add_area(const Panel& panel, const Curve& curve, const Trace& trace) {
  // An area may run along the plot's edge, so it is flattened there and not cut.
  const Plot& plot = panel.plot;
  QList<QPointF> outline;
  for (const QList<QPointF>& line : clipped(trace, plot.x, {-1e300, 1e300}).lines) outline += line;
  for (QPointF& point : outline) point.setY(std::clamp(point.y(), plot.y.low, plot.y.high));
  if (outline.empty()) return;
  auto* area = new QAreaSeries;
  auto* upper = new QLineSeries(area);
  upper->replace(as_fractions(outline, plot));
  area->setUpperSeries(upper);
  attach(areas_.emplace_back(area));
  area->setPen(QPen(Qt::NoPen));
  area->setBrush(curve.colour);
}

}  // namespace mantissa::ui
