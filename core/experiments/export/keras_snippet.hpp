// A recipe as a Keras policy and optimizer.
#pragma once

#include "core/runs/settings.hpp"

namespace mantissa {

/// Where Keras has no equivalent, it is a comment that says so, and why. The optimizer's defaults
/// must be filled in, and for a schedule, the steps.
std::string keras_snippet(const Recipe& recipe, const Settings& settings);

}  // namespace mantissa
