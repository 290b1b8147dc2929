// The parts of a training step.
#pragma once

#include <cstdint>

namespace mantissa {

enum class Phase : std::uint8_t { Forward, Backward, Update };

}  // namespace mantissa
