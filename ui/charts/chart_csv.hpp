// A chart's full data as CSV.
#pragma once

#include <span>

#include "ui/charts/chart_spec.hpp"

namespace mantissa::ui {

/// A row a value, with the columns chart, run, series, x, label, value, unit and kind.
std::string charts_to_csv(std::span<const ChartSpec> charts);

}  // namespace mantissa::ui
