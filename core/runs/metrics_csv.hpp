// metrics.csv: a header, then a row a step.
#pragma once

#include "core/runs/record.hpp"

namespace mantissa {

std::string metrics_header(Task task);
std::string metrics_row(Task task, const StepMetrics& metrics);

/// Rows that Mantissa has just appended. Throws `InputError`.
std::vector<StepMetrics> parse_metrics_rows(Task task, std::string_view rows);

struct MetricsFile {
  std::vector<StepMetrics> steps;  ///< One whose row is damaged or absent `is_missing`.
  std::string fault;               ///< A clause on the first of those.
};

/// Finds columns by name. `may_be_cut` drops a last row with no line end, as a killed process or a
/// full disk leaves it. `known_steps` were trained, so a row may have that number however few rows
/// there are. Throws `InputError` if the file cannot be read at all.
MetricsFile read_metrics(const std::filesystem::path& path, bool may_be_cut, Index known_steps = 0);

}  // namespace mantissa
