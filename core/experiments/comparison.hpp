// Trains an experiment's runs, or resumes saved ones, on the calling thread.
#pragma once

#include "core/train/control.hpp"
#include "core/train/observer.hpp"

namespace mantissa {

/// Saves each run in a new folder inside `folder`, and returns the records without their steps.
/// Whatever is wrong with the input is thrown as an `InputError` before anything is written.
std::vector<RunRecord> train_comparison(const Experiment& experiment,
                                        const std::filesystem::path& folder, Control& control,
                                        Observer& observer);

/// Takes those that have not ended on from their checkpoints, to the bits of an unbroken run.
/// Returns them all. One that cannot be resumed is left as it is, and has its `refusal`.
std::vector<RunRecord> resume_runs(std::vector<RunRecord> runs, Control& control,
                                   Observer& observer);

}  // namespace mantissa
