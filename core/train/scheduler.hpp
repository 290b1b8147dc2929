// Gives runs their turns, and carries out commands between them.
#pragma once

#include <span>

#include "core/train/job.hpp"
#include "core/train/run.hpp"

namespace mantissa {

/// Trains the roster's runs with these numbers, one for each of the set-up's plans, and brings
/// their records up to date. One that another process has is passed over, and the observer told.
void train_in_turns(const Surroundings& around, Job& job, std::span<const std::size_t> numbers,
                    const JobProgress& job_progress);

}  // namespace mantissa
