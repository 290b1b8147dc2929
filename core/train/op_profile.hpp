// Times each op of a training step on its device.
#pragma once

#include "core/backend/op_cost.hpp"
#include "core/train/setup.hpp"

namespace mantissa {

struct TimedOp {
  std::string label;
  OpCost cost;
  double ms = 0;  ///< The median of a few steps.
  std::optional<EngineChoice> engine;
};

/// On the first batch, from random weights.
std::vector<TimedOp> profile_step(const Setup& setup, const CompiledModel& compiled,
                                  Backend& backend);

}  // namespace mantissa
