// Time-slices the runs of a comparison, and carries out commands between their turns.
#pragma once

#include <span>

#include "core/train/callback.hpp"
#include "core/train/train_context.hpp"

namespace mantissa {

/// Trains the job's runs with these numbers, one for each of the context's compiled models, and
/// brings their records up to date. One that another process has, or that cannot be resumed, is
/// skipped, and the observer told.
void train_in_turns(TrainContext& context, std::span<const std::size_t> numbers,
                    const JobProgress& job_progress, const MakeCallbacks& make_callbacks);

}  // namespace mantissa
