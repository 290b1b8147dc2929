// Fills what a chart's title and legend leave with its plots, their axes and their labels.
#pragma once

#include "ui/charts/figure_layout.hpp"

namespace mantissa::ui {

/// For curves and heat maps. A panel beneath, and the lane of events, share the x axis.
void place_axes(const ChartSpec& spec, const Zoom& zoom, const FigureStyle& style, QRectF room,
                FigureLayout& layout);

/// A panel beneath has an axis of its own. It clears `names_bars` if the names do not fit.
void place_bars(const ChartSpec& spec, const Zoom& zoom, const FigureStyle& style, QRectF room,
                FigureLayout& layout);

}  // namespace mantissa::ui
