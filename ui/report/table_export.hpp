// The table of runs, or a sweep's grid, as text for a paper.
#pragma once

#include "ui/charts/run_charts.hpp"

namespace mantissa::ui {

struct TableRequest {
  std::string columns;   ///< Keys of `table_columns`, between commas. Empty for all.
  bool is_grid = false;  ///< A sweep's one measure, with one setting across, in place of the runs.
  bool uses_booktabs = false;
  bool has_differences = true;  ///< From FP32's accuracy, in brackets.

  static TableRequest from(const OptionTexts& saved);
  OptionTexts saved() const;
};

/// Without the hidden runs. The suffix is md, tex or csv. Throws `InputError`.
std::string table_text(const RunSet& runs, const ChartOptions& options, const TableRequest& request,
                       std::string_view suffix);

/// In LaTeX's \small type. It is estimated from the number of characters. Throws likewise.
double table_inches(const RunSet& runs, const ChartOptions& options, const TableRequest& request);

inline bool is_table_suffix(std::string_view suffix) {
  return suffix == "md" || suffix == "tex" || suffix == "csv";
}

}  // namespace mantissa::ui
