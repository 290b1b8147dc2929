// The settings of how a model is trained, as a step is compiled with them. All throw `InputError`.
#pragma once

#include "core/graph/model.hpp"
#include "core/runs/settings.hpp"

namespace mantissa {

/// The settings' defaults must be filled in.
StepOptions step_options(const Settings& settings, Task task);

/// Rewrites the lists that people type, so that two ways of writing one compare as equal.
void tidy_lists(Settings& settings);

/// For globs between commas, each of which must match a parameter or a module.
void freeze(Model& model, std::string_view patterns);

}  // namespace mantissa
