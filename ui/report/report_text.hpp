// What a report says, in the HTML that browsers and Qt's documents both lay out.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "ui/charts/chart_sheet.hpp"

namespace mantissa::ui {

struct ReportText {
  std::string title;
  /// Chart number i belongs between pieces i and i + 1, in a paragraph of its own.
  std::vector<std::string> pieces;
  std::vector<std::unique_ptr<ChartSheet>> charts;
};

ReportText report_text(const RunSet& runs, const ChartOptions& options);

}  // namespace mantissa::ui
