// What to try after a recipe has failed its trial.
#pragma once

#include "core/run/record.hpp"

namespace mantissa {

/// The cures of the run's findings that leave its settings alone, and its recipe with the layers
/// that its probes blame raised to FP32.
std::vector<Recipe> remedies_for(const RunRecord& run);

}  // namespace mantissa
