// Recipes as PyTorch code that applies them to the user's own module, by its submodules' names.
#pragma once

#include "core/runs/settings.hpp"

namespace mantissa {

/// A Python module that defines `apply_recipe(model)`. It reads no data. Throws `InputError` for a
/// recipe whose formats PyTorch does not have.
std::string pytorch_recipe_module(const Settings& settings, std::span<const Recipe> recipes);

}  // namespace mantissa
