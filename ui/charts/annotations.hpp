// A chart's words: title, legend and bar labels. Qt Charts would cut them short in a narrow chart
// and read them as HTML; here they wrap, and stay plain text. So do the areas that it has no series
// for.
#pragma once

#include <QFont>
#include <QGraphicsItem>

#include "ui/charts/plot_geometry.hpp"
#include "ui/charts/theme.hpp"

namespace mantissa::ui {

class Annotations final : public QGraphicsItem {
 public:
  Annotations(const ChartSpec& spec, QGraphicsItem* chart);

  /// Lays out the title and the legend, and returns the room that they take.
  QMarginsF arrange(QSizeF size, const QFont& font, Theme theme);
  /// One rectangle for each of the chart's bars.
  void set_plot(QRectF plot, Interval x, std::vector<QRectF> bars);

  /// Where the legend names a run; empty if it does not.
  QRectF legend_rect(int run) const;
  int run_at(QPointF position) const;

  QRectF boundingRect() const override { return {{}, size_}; }
  void paint(QPainter* painter, const QStyleOptionGraphicsItem* option, QWidget* widget) override;

 private:
  double arrange_legend();
  double symbol_width() const { return 1.7 * legend_font_.pixelSize(); }
  void flow_legend();
  /// The whole height of the plot between two values of x, as far as it is in view.
  QRectF strip(double low, double high) const;
  void paint_whisker(QPainter& painter, QRectF range, QRectF bar) const;
  void paint_bands(QPainter& painter) const;
  void paint_map(QPainter& painter) const;
  void paint_legend(QPainter& painter) const;
  void paint_bar_label(QPainter& painter, const Bar& bar, QRectF rect) const;
  void paint_symbol(QPainter& painter, Symbol symbol, const QColor& colour, QRectF cell) const;
  void paint_marker(QPainter& painter, int marker, const QColor& colour, QRectF cell) const;
  void paint_hatching(QPainter& painter, QRectF rect) const;

  const ChartSpec& spec_;
  QSizeF size_;
  QFont font_, title_font_, legend_font_;
  Theme theme_;
  QRectF title_, subtitle_, plot_;
  Interval x_;
  std::vector<QRectF> legend_, bars_;
};

}  // namespace mantissa::ui
