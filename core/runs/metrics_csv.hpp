// metrics.csv: a header, then a row a step.
#pragma once

#include "core/runs/record.hpp"

namespace mantissa {

std::string metrics_header(Task task);
std::string metrics_row(Task task, const StepMetrics& metrics);

/// Finds columns by name; a fault is an `InputError` with its line. `may_be_cut` drops a last row
/// with no line end, as a killed process or a full disk leaves it.
std::vector<StepMetrics> read_metrics(const std::filesystem::path& path, bool may_be_cut);

}  // namespace mantissa
