// An experiment as code for another framework.
#pragma once

#include "core/runs/settings.hpp"

namespace mantissa {

enum class Framework : std::uint8_t { PyTorch, Keras };

/// Python: one whole PyTorch script for all the recipes, or Keras's set-up for each. Throws
/// `InputError`.
std::string snippet_for(Framework framework, const Experiment& experiment,
                        std::span<const Recipe> recipes);

}  // namespace mantissa
