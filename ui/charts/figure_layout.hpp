// Where every part of a chart goes. Qt Charts would cut labels short, so it is given only the
// lines.
#pragma once

#include <QMarginsF>

#include "ui/charts/label.hpp"
#include "ui/charts/plot.hpp"
#include "ui/charts/theme.hpp"

namespace mantissa::ui {

/// On a screen, the chart's card has its title, and the run list is the legend of its runs.
enum class Medium : std::uint8_t { Screen, File };

struct FigureStyle {
  QFont font;         ///< Its size is in pixels.
  double weight = 1;  ///< Of lines and symbols.
  Theme theme;
  Medium medium = Medium::Screen;
  /// At least this much is kept for text above and below, so that figures side by side line up.
  QMarginsF min_text;

  double em() const { return font.pixelSize(); }
};

/// One pair of axes.
struct Panel {
  const ChartSpec* spec = nullptr;
  Plot plot;
  QRectF area;
  std::vector<Tick> x_ticks, y_ticks;
  std::vector<QRectF> bars;

  /// From the figure's coordinates to the axes', and back.
  QPointF to_axes(QPointF position) const;
  QPointF from_axes(QPointF point) const;
  /// The whole height between two values of x, as far as it is in view.
  QRectF strip(double low, double high) const;
  QRectF rect_of(const HeatMap::Cell& cell) const;
};

struct Swatch {
  LegendEntry entry;
  QRectF cell;
};

struct FigureLayout {
  std::vector<Panel> panels;  ///< None if there is nothing to draw.
  QRectF events;              ///< The lane of the marks, if there are any.
  std::vector<Label> labels;
  std::vector<Swatch> swatches;
  QMarginsF text;          ///< What the title and the legend take.
  bool names_bars = true;  ///< If there is no room for that, each has only its run's colour.

  /// Of all that shows data.
  double plot_height() const;
};

/// The spec must outlive it. The zoom's y is that of the first panel.
FigureLayout lay_out(const ChartSpec& spec, const Zoom& zoom, QSizeF size,
                     const FigureStyle& style);

/// Below the room or at its right, which shrinks by as much.
void place_legend(const std::vector<LegendEntry>& entries, const FigureStyle& style, QRectF& room,
                  FigureLayout& layout);

}  // namespace mantissa::ui
