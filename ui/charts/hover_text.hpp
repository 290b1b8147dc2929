// What a chart says under the pointer.
#pragma once

#include <QPointF>

#include "ui/charts/chart_spec.hpp"

namespace mantissa::ui {

/// The values at a point of the plot, as lines of plain text. Empty where there are none.
QStringList values_at(const ChartSpec& spec, QPointF point, double x_tolerance);

}  // namespace mantissa::ui
