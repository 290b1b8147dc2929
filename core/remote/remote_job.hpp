// Carries out a job on another machine, and connects again whenever the link breaks.
#pragma once

#include "core/jobs/job_request.hpp"
#include "core/remote/ssh.hpp"
#include "core/train/control.hpp"
#include "core/train/observer.hpp"

namespace mantissa::remote {

/// As `perform_here`, with the job's folder as a mirror. If it throws once a job that fills a
/// folder has started, the job goes on there, and the message says how to attach.
JobResult perform_on(const Machine& machine, const JobRequest& request, Control& control,
                     Observer& observer);

}  // namespace mantissa::remote
