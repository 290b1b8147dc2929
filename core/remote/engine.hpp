// The engine's whole interface: a job goes in, and events come out, on whatever machine it runs.
#pragma once

#include "core/experiments/results.hpp"
#include "core/jobs/job_request.hpp"
#include "core/train/control.hpp"
#include "core/train/observer.hpp"

namespace mantissa {

/// On the calling thread. Throws `InputError` for bad input, before anything is saved.
JobResult perform(const JobRequest& request, Control& control, Observer& observer);

/// Whether the folder has a job on another machine or in Slurm, which `JobKind::Attach` would
/// reach.
bool can_attach(const std::filesystem::path& folder);

/// As `open_results`, but a job that can be attached to opens before it has any results.
Results open_job_folder(const std::filesystem::path& folder);

/// Where the job would go on if its `Control` were detached: a host, or `Slurm`. Empty if it would
/// stop, or has not started there yet.
std::string goes_on_at(const JobRequest& request);

}  // namespace mantissa
