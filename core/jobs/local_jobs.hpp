// Carries out a job on this machine.
#pragma once

#include "core/jobs/job_request.hpp"
#include "core/train/control.hpp"
#include "core/train/observer.hpp"

namespace mantissa {

/// On the calling thread, whatever machine the settings name. Throws `InputError` for bad input.
JobResult perform_here(const JobRequest& request, Control& control, Observer& observer);

}  // namespace mantissa
