// A report on the runs that are shown, as one file.
#pragma once

#include <filesystem>

#include "ui/charts/chart_export.hpp"
#include "ui/report/table_export.hpp"

namespace mantissa::ui {

/// The format follows the suffix: html or pdf, or for the table alone md, tex or csv. It is written
/// as `save_whole` does.
void write_report(const RunSet& runs, const ChartOptions& options,
                  const std::filesystem::path& path, const TableRequest& table = {});

}  // namespace mantissa::ui
