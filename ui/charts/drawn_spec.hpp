// What of a chart is drawn. Its CSV has all of it.
#pragma once

#include <QString>

#include "ui/charts/chart_spec.hpp"

namespace mantissa::ui {

/// More could not be told apart, and Qt Charts takes time in the square of their number.
inline constexpr int max_drawn_lines = 100;

/// Without line breaks, and without control characters, which an SVG cannot hold.
QString as_line(const QString& text);

/// With each text as one line, and with the curves of the first `max_drawn_lines` runs or rows. The
/// subtitle says if any were left out.
ChartSpec as_drawn(ChartSpec spec);

}  // namespace mantissa::ui
