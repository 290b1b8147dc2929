// The table of runs as text, the same in the window and on a terminal.
#pragma once

#include "core/base/text_table.hpp"
#include "core/runs/run_comparison.hpp"

namespace mantissa {

struct TableColumn {
  std::string_view title;
  std::string_view explanation;
  bool is_figure;
  std::string (*text)(const RunRecord&, const RunComparison&);
  /// Where room is short, columns go in this order, from 1; those of one rank go together. 0 stays.
  int leaving_rank = 0;
};

std::span<const TableColumn> table_columns();

/// A row for each run, or for its seeds together.
TextTable run_table(std::span<const RunRecord> runs, std::span<const RunComparison> comparisons);
/// The same, with titles that need no tooltip.
TextTable table_to_paste(std::span<const RunRecord> runs,
                         std::span<const RunComparison> comparisons);

/// What the table cannot say in a cell: why a run ended early, and what emulated speed means.
std::vector<std::string> table_notes(std::span<const RunRecord> runs,
                                     std::span<const RunComparison> comparisons);

}  // namespace mantissa
