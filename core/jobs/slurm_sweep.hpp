// A sweep whose shards are a Slurm job array. Its folder's slurm.json names the job.
#pragma once

#include "core/experiments/sweep_folder.hpp"

namespace mantissa {

/// Submits what is left of it, unless its job is still in the queue, and follows it. A stop cancels
/// the job. Throws `InputError`, or `std::runtime_error` once `control` is detached.
SweepOutcome run_slurm_sweep(const Experiment& experiment, const std::filesystem::path& folder,
                             Control& control, Observer& observer);

/// The same without submitting anything.
SweepOutcome follow_slurm_sweep(const std::filesystem::path& folder, Control& control,
                                Observer& observer);

/// With no shards if the folder's sweep was never submitted. These two throw `InputError`.
SlurmOptions slurm_options_in(const std::filesystem::path& folder);
/// Whether it has a job that nobody has seen the end of.
bool has_slurm_job(const std::filesystem::path& folder);

}  // namespace mantissa
