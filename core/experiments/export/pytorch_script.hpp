// An experiment as a PyTorch script. docs/export.md says what it holds.
#pragma once

#include "core/runs/settings.hpp"

namespace mantissa {

/// It trains each recipe in turn. The data is read for its classes and statistics, so this throws
/// `InputError` for all that a run would refuse, other than a lack of memory.
std::string pytorch_script(const Experiment& experiment, std::span<const Recipe> recipes);

}  // namespace mantissa
