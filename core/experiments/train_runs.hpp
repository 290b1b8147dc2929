// Trains runs with the callbacks that every run has: samples, evaluation, checkpoints and
// diagnosis.
#pragma once

#include "core/train/train_context.hpp"

namespace mantissa {

/// Takes the number of a run in the job for each of the context's compiled models.
void train_runs(TrainContext& context, std::span<const std::size_t> numbers,
                const JobProgress& job_progress);

/// For runs that are in their folders already, each with its cell. If their data, model or device
/// cannot be had, the job refuses these runs and goes on.
void train_saved_runs(Job& job, std::span<const Cell> cells, std::span<const std::size_t> numbers,
                      const JobProgress& job_progress);

}  // namespace mantissa
