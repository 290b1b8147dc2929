// Trains runs with the callbacks that every run has: samples, evaluation, checkpoints and
// diagnosis.
#pragma once

#include "core/train/train_context.hpp"

namespace mantissa {

/// Takes the number of a run in the job for each of the context's compiled models.
void train_runs(TrainContext& context, std::span<const std::size_t> numbers,
                const JobProgress& job_progress);

}  // namespace mantissa
