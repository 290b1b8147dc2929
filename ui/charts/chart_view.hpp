// A figure on the screen: hover for values, drag or scroll to zoom, click the legend to hide a run.
#pragma once

#include <QGraphicsView>

#include "ui/charts/plot_geometry.hpp"
#include "ui/charts/theme.hpp"

class QRubberBand;
class QToolButton;

namespace mantissa::ui {

class Figure;

/// Not a QChartView, which in Qt 6.4 crashes on a click beside its chart. No mouse event reaches
/// the scene.
class ChartView final : public QGraphicsView {
  Q_OBJECT

 public:
  explicit ChartView(QWidget* parent = nullptr);

  const Figure& figure() const { return *figure_; }
  const Zoom& zoom() const;
  void show_chart(ChartSpec spec, Theme theme);
  void reset_zoom() { set_zoom({}); }

 Q_SIGNALS:
  void legend_clicked(int run);
  /// On the plot, in the axes' coordinates.
  void clicked(QPointF point);

 protected:
  void changeEvent(QEvent* event) override;
  bool viewportEvent(QEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  void mouseDoubleClickEvent(QMouseEvent* event) override;
  void wheelEvent(QWheelEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;
  void leaveEvent(QEvent* event) override;

 private:
  bool is_on_plot(QPoint position) const;
  void set_zoom(const Zoom& zoom);
  void zoom_to(Interval x, std::optional<Interval> y);
  void scale_x(double factor, double fixed_fraction);
  void pan_x(double fraction);
  void hover(QPoint position);

  int default_font_pixels_;
  Figure* figure_;
  QRubberBand* band_;
  QToolButton* reset_;
  QWidget* cursor_line_;
  std::optional<QPoint> drag_start_;
};

}  // namespace mantissa::ui
