// The jobs that only answer a question, about devices, data, memory or code.
#pragma once

#include "core/jobs/job_request.hpp"
#include "core/train/control.hpp"
#include "core/train/observer.hpp"

namespace mantissa {

/// For the kinds from `Devices` on. Throws `InputError`.
Answer answer_query(const JobRequest& request, Control& control, Observer& observer);

}  // namespace mantissa
