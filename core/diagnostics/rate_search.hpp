// Looks for a learning rate at which a run that fails in FP32 too trains.
#pragma once

#include "core/diagnostics/trials.hpp"

namespace mantissa {

/// Adds to the finding the first rate that helps up to step `end`, or says that none did. Higher
/// rates are tried too unless the loss has grown.
void search_learning_rate(Finding& finding, Trials& trials, Index end, const Guess& guess,
                          bool has_grown);

}  // namespace mantissa
