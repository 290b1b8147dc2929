// Says in plain words what went wrong in a run, from its measurements, and what would fix it.
#pragma once

#include "core/planner/gpus.hpp"
#include "core/runs/record.hpp"

namespace mantissa {

/// What only the live run knows.
struct Symptoms {
  StepMetrics last_step;
  std::string corrupt_statistic;  ///< The first running statistic that is not finite.
  std::optional<GpuSpec> gpu;     ///< To go by where the device says nothing of a GPU.
};

/// More than the search for a first loss scale would explain.
bool mostly_skips(const RunMetrics& metrics);

/// The cause comes before what follows from it.
std::vector<Finding> diagnose(const RunRecord& run, const Symptoms& symptoms);

/// The run again from its start, fixed.
Experiment fixed_experiment(const RunRecord& run, const Fix& fix);

}  // namespace mantissa
