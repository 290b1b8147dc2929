// A report on the runs that are shown, as one file.
#pragma once

#include <QString>

#include "ui/charts/chart_export.hpp"

namespace mantissa::ui {

/// The format follows the suffix: html or pdf, or for the table alone md, tex or csv. Throws
/// `InputError`.
void write_report(const RunSet& runs, const ChartOptions& options, const QString& path);

}  // namespace mantissa::ui
