// Findings that explain a run's speed. They are not warnings, and they rest on measured times.
#pragma once

#include "core/planner/gpus.hpp"
#include "core/runs/record.hpp"

namespace mantissa {

/// `gpu` is one to go by where the device says nothing of a GPU.
std::vector<Finding> speed_findings(const RunRecord& run, const std::optional<GpuSpec>& gpu);

}  // namespace mantissa
