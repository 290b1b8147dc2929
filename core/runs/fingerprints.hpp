// Keeps a run, or a folder of runs, from going on with other data or weights than it began with.
#pragma once

#include "core/runs/record.hpp"

namespace mantissa {

/// Empty if the settings name no initial weights. All these throw `InputError`.
std::string weights_fingerprint(const Settings& settings);

/// `fresh` is a new record with the settings of `begun`.
void require_same_data(const RunRecord& begun, const RunRecord& fresh);
void require_same_weights(const RunRecord& begun);

/// For a new run beside earlier ones: it compares it with those that name the same files.
void require_same_inputs(std::span<const RunRecord> earlier, const RunRecord& fresh);

}  // namespace mantissa
