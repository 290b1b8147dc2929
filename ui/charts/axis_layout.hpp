// The ticks and the title of an axis, chosen so that no label touches another.
#pragma once

#include "ui/charts/figure_layout.hpp"

namespace mantissa::ui {

struct AxisLabels {
  std::vector<Tick> ticks;
  std::vector<Label> labels;  ///< One for each tick.
  Label title;
};

struct XAxis : AxisLabels {
  double height = 0;
  double left_overhang = 0, right_overhang = 0;  ///< Of the outer labels, beyond the plot.
};

struct YAxis : AxisLabels {
  double width = 0;
};

/// `width` is for the plot and its right overhang.
XAxis x_axis_for(const ChartSpec& spec, Interval range, double width, const FigureStyle& style);
/// Of the panel's area it needs only the height.
YAxis y_axis_for(const Panel& panel, double figure_width, const FigureStyle& style);

void place_x_axis(XAxis axis, const Panel& panel, double top, QRectF room, const FigureStyle& style,
                  std::vector<Label>& labels);
void place_y_axis(YAxis axis, const Panel& panel, double left, const FigureStyle& style,
                  std::vector<Label>& labels);

/// What a figure leaves free above and below a plot, so that the labels at the ends of its y axis
/// lie on their lines. The screen moves them inwards instead.
double end_label_room(const FigureStyle& style);

}  // namespace mantissa::ui
