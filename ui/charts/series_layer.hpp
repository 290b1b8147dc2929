// The lines and areas of one panel, which Qt Charts draws.
#pragma once

#include <QGraphicsScene>

#include "ui/charts/figure_layout.hpp"

class QAbstractSeries;
class QChart;
class QLineSeries;

namespace mantissa::ui {

class SeriesLayer {
 public:
  SeriesLayer();

  void show(const Panel& panel, const FigureStyle& style);
  void paint(QPainter& painter);
  /// Those of Qt Charts, which takes time in the square of their number.
  Index series_count() const;

 private:
  QLineSeries& next_line();
  void attach(QAbstractSeries* series);
  void add_area(const Panel& panel, const Curve& curve, const Trace& trace);

  QGraphicsScene scene_;
  QChart* chart_;
  QRectF area_;
  std::vector<QLineSeries*> lines_;  ///< Adding one is slow, so they are kept and filled again.
  std::size_t used_lines_ = 0;
  std::vector<QAbstractSeries*> areas_;
};

}  // namespace mantissa::ui
