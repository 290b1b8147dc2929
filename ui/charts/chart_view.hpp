// A figure on the screen: hover for values, and drag or scroll to zoom.
#pragma once

#include <QPixmap>
#include <QWidget>

#include "ui/charts/figure.hpp"

namespace mantissa::ui {

/// The zoom and the cursor that all charts over steps share.
class StepAxis final : public QObject {
  Q_OBJECT

 public:
  const std::optional<Interval>& zoom() const { return zoom_; }
  const std::optional<double>& cursor() const { return cursor_; }
  void set_zoom(std::optional<Interval> zoom);
  void set_cursor(std::optional<double> step);

 Q_SIGNALS:
  void zoomed();
  void cursor_moved();

 private:
  std::optional<Interval> zoom_;
  std::optional<double> cursor_;
};

class ChartView final : public QWidget {
  Q_OBJECT

 public:
  explicit ChartView(StepAxis& steps);

  const Figure& figure() const { return figure_; }
  Zoom zoom() const;
  void show_chart(ChartSpec spec);
  void reset_zoom() { set_zoom({}); }
  QSize minimumSizeHint() const override;

 Q_SIGNALS:
  void zoom_changed();
  /// On the plot, in the axes' coordinates.
  void clicked(QPointF point);

 protected:
  void changeEvent(QEvent* event) override;
  void paintEvent(QPaintEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void showEvent(QShowEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  void mouseDoubleClickEvent(QMouseEvent* event) override;
  void wheelEvent(QWheelEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;
  void leaveEvent(QEvent* event) override;

 private:
  void arrange();
  /// Null beside the plots. The lane of events counts as the first.
  const Panel* panel_at(QPointF position) const;
  QRectF dragged_box() const;
  void set_zoom(const Zoom& zoom);
  void zoom_to(Interval x, std::optional<Interval> y);
  void scale_x(double factor, double fixed_fraction);
  void pan_x(double fraction);
  void hover(QPointF position);

  StepAxis& steps_;
  Figure figure_;
  Zoom zoom_;        ///< Over steps, only its y counts.
  QPixmap picture_;  ///< So that moving the cursor draws no line again.
  std::optional<QPointF> drag_start_;
  QPointF pointer_;
};

}  // namespace mantissa::ui
