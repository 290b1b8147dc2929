// What to try after a recipe has failed its trial.
#pragma once

#include "core/runs/record.hpp"

namespace mantissa {

/// The fixes of the run's findings that leave its settings alone, and its recipe with the layers
/// that its probes blame raised to FP32.
std::vector<Recipe> fixes_for(const RunRecord& run);

}  // namespace mantissa
