// Settings that stay good for as long as a folder of runs may be resumed.
#pragma once

#include "core/runs/record.hpp"

namespace mantissa {

/// So that they name the same files from any working directory.
Settings with_full_paths(Settings settings);

/// Puts the text of the model's file into the settings, so that editing the file changes nothing.
/// That is the text which an earlier run saved for this file, if one did. Throws `InputError`.
void keep_model(Settings& settings, std::span<const RunRecord> earlier);

}  // namespace mantissa
