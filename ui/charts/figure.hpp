// Draws a `ChartSpec`, the same way on a screen and in a file.
#pragma once

#include <memory>

#include "ui/charts/figure_layout.hpp"

namespace mantissa::ui {

class SeriesLayer;

class Figure {
 public:
  Figure();
  ~Figure();
  // The layout points into the spec.
  Figure(const Figure&) = delete;
  Figure& operator=(const Figure&) = delete;

  const ChartSpec& spec() const { return spec_; }
  const FigureLayout& layout() const { return layout_; }
  Index series_count() const;

  /// `arrange` must follow.
  void set_spec(ChartSpec spec);
  void arrange(QSizeF size, const Zoom& zoom, const FigureStyle& style);
  void paint(QPainter& painter);

 private:
  void paint_axes(QPainter& painter, const Panel& panel) const;
  static void paint_areas(QPainter& painter, const Panel& panel);
  void paint_bars(QPainter& painter, const Panel& panel) const;
  void paint_points(QPainter& painter, const Panel& panel) const;
  void paint_events(QPainter& painter) const;

  ChartSpec spec_;
  FigureStyle style_;
  FigureLayout layout_;
  std::vector<std::unique_ptr<SeriesLayer>> layers_;  ///< By panel.
};

}  // namespace mantissa::ui
