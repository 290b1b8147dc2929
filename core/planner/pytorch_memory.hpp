// The memory of a training step in eager PyTorch, estimated from the tensors that autograd keeps.
#pragma once

#include "core/backend/breakdown.hpp"
#include "core/graph/model.hpp"
#include "core/graph/step_options.hpp"
#include "core/planner/capacity_plan.hpp"

namespace mantissa {

/// The tensors at the step's peak, with no context, library workspace or fragmentation. Throws
/// `InputError` if one is larger than any memory.
Breakdown pytorch_memory(const Model& model, const Recipe& recipe, const StepOptions& options,
                         AdamImpl adam_impl);

}  // namespace mantissa
