// The table of runs as text, the same in the window and on a terminal.
#pragma once

#include "core/base/text_table.hpp"
#include "core/runs/run_comparison.hpp"

namespace mantissa {

struct TableColumn {
  std::string_view key;  ///< For `--columns`.
  std::string_view title;
  std::string_view explanation;
  bool is_figure;
  std::string (*text)(const RunRecord&, const RunComparison&);
  /// What it sorts by. Null for its text.
  double (*value)(const RunRecord&, const RunComparison&) = nullptr;
};

std::span<const TableColumn> table_columns();

/// A row for each run, or for its seeds together.
TextTable run_table(std::span<const RunRecord> runs, std::span<const RunComparison> comparisons);
/// The same, with titles that need no tooltip, and with only the columns that `keys` lists between
/// commas, if it lists any. Throws `InputError` for one that does not exist.
TextTable table_to_paste(std::span<const RunRecord> runs,
                         std::span<const RunComparison> comparisons, std::string_view keys = {});

/// What the table cannot say in a cell: why a run ended early, and what emulated speed means.
std::vector<std::string> table_notes(std::span<const RunRecord> runs,
                                     std::span<const RunComparison> comparisons);

}  // namespace mantissa
