// What the recipes of some runs would gain on a GPU, at a batch that lets them show it.
#pragma once

#include "core/planner/speed_estimate.hpp"
#include "core/runs/record.hpp"

namespace mantissa {

/// The estimate for a run whose batch is `multiple` times as large.
SpeedEstimate estimate_at(const RunRecord& run, Index multiple, const GpuSpec& gpu);

/// The least power of two by which the run's batch must grow, so that the host's overhead no longer
/// hides what its format gains. It stops at a batch of 8192, or where the activations would fill a
/// quarter of the GPU.
Index busy_multiple(const RunRecord& run, const GpuSpec& gpu);

}  // namespace mantissa
