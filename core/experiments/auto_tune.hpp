// Finds the cheapest recipe that trains as well as FP32.
#pragma once

#include "core/experiments/tuning.hpp"
#include "core/train/control.hpp"
#include "core/train/observer.hpp"

namespace mantissa {

/// Every preset that could cost less than FP32.
std::vector<std::string> default_offers();

/// The experiment's precisions are the offers, which it may go on to fix. The trials' runs,
/// tuning.json and, for the choice, chosen.json go into `folder`. Once stopped it chooses nothing.
/// Throws `InputError` for bad input.
Tuning auto_tune(const Experiment& experiment, const TuneOptions& options,
                 const std::filesystem::path& folder, Control& control, Observer& observer);

/// Finishes the tuning in `folder`. Trials that have ended are not trained again, and one that was
/// interrupted goes on from its checkpoint. Throws `InputError`.
Tuning resume_tuning(const std::filesystem::path& folder, Control& control, Observer& observer);

}  // namespace mantissa
