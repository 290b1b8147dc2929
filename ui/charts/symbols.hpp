// The shapes and dashes that tell lines apart without their colours: on a chart, in its legend and
// in the run list.
#pragma once

#include <QPen>

#include "ui/charts/chart_spec.hpp"
#include "ui/charts/theme.hpp"

class QPainter;

namespace mantissa::ui {

/// Number 0 is solid.
QPen line_pen(const QColor& colour, double width, int dash);

/// Both are `side` high.
void paint_marker(QPainter& painter, int marker, const QColor& colour, QPointF centre, double side,
                  Theme theme);
void paint_symbol(QPainter& painter, Symbol symbol, const QColor& colour, QPointF centre,
                  double side);

void paint_hatching(QPainter& painter, QRectF rect, Theme theme);

/// What stands before an entry's text.
void paint_swatch(QPainter& painter, const LegendEntry& entry, QRectF cell, Theme theme);

}  // namespace mantissa::ui
