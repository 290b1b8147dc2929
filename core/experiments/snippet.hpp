// A recipe as code for another framework.
#pragma once

#include "core/runs/settings.hpp"

namespace mantissa {

enum class Framework : std::uint8_t { PyTorch, Keras };

/// Python. Where the framework has no equivalent, it is a comment that says so, and why.
std::string snippet_for(Framework framework, const Recipe& recipe, const Settings& settings);

}  // namespace mantissa
