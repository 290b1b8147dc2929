// Draws a `ChartSpec` with Qt Charts.
#pragma once

#include <QChart>

#include "ui/charts/plot.hpp"
#include "ui/charts/theme.hpp"

class QCategoryAxis;
class QLineSeries;
class QScatterSeries;

namespace mantissa::ui {

class Annotations;

/// SVG cannot clip, so lines for a file are cut exactly at the plot's edge. The screen clips
/// for itself, and is spared the many short series that this can make.
enum class Medium : std::uint8_t { Screen, File };

struct Lettering {
  int font_pixels = 14;
  double weight = 1;  ///< Of lines and symbols.
};

class Figure final : public QChart {
 public:
  Figure(Medium medium, Lettering lettering);

  const ChartSpec& spec() const { return spec_; }
  const Plot& plot() const { return plot_; }
  const Zoom& current_zoom() const { return zoom_; }
  const Annotations& annotations() const { return *annotations_; }
  /// The room that the title and the legend need.
  QMarginsF text_margins() const { return text_margins_; }

  void set_spec(ChartSpec spec, Theme theme);
  void set_zoom(const Zoom& zoom);
  /// It shows from the next redraw on.
  void set_lettering(Lettering lettering);
  /// Lets figures side by side line up.
  void set_min_text_margins(QMarginsF margins);
  /// Call it after a resize.
  void redraw();

  /// From the item's coordinates to the axes', and back.
  QPointF to_axes(QPointF position) const;
  QPointF from_axes(QPointF point) const;

 private:
  struct Axis {
    QCategoryAxis* item = nullptr;
    std::vector<Tick> ticks;
  };

  /// Adding a series to a chart is slow, so they are kept and filled again.
  template <class Series>
  struct Pool {
    std::vector<Series*> series;
    std::size_t used = 0;
  };

  template <class Series>
  Series* next_from(Pool<Series>& pool);
  template <class Series>
  void empty_unused(Pool<Series>& pool);

  void attach(QAbstractSeries* series);
  QList<QPointF> as_fractions(QList<QPointF> points) const;
  void set_axis(Axis& axis, Interval range, std::vector<Tick> ticks, const QString& title);
  void draw_curve(const Curve& curve, const Trace& whole);
  void draw_points(const QList<QPointF>& points, const QColor& colour, std::optional<Symbol> symbol,
                   std::optional<int> marker = {});
  void draw_ribbon(const Curve& curve, Ribbon ribbon);
  void draw_area(const Curve& curve, const Trace& trace);
  void fit_bars();
  void draw_bars();
  std::vector<QRectF> bar_rects() const;
  double bar_thickness() const;

  Medium medium_;
  QFont font_;
  double weight_ = 1;
  ChartSpec spec_;
  std::vector<Bar> all_bars_;
  QString whole_subtitle_;
  Theme theme_;
  Zoom zoom_;
  Plot plot_;
  QMarginsF text_margins_, min_text_margins_;
  Annotations* annotations_;
  Axis x_, y_;
  Pool<QLineSeries> lines_;
  Pool<QScatterSeries> points_;
  std::vector<QAbstractSeries*> made_afresh_;
};

}  // namespace mantissa::ui
