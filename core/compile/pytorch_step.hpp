// The step that eager PyTorch would run, from which the planner's estimates follow.
#pragma once

#include "core/graph/model.hpp"
#include "core/graph/step_options.hpp"
#include "core/graph/step_work.hpp"

namespace mantissa {

/// Differentiated, but with nothing fused, and with no formats. Throws `InputError`
/// if a tensor is larger than any memory.
Graph pytorch_step(const Model& model, const StepOptions& options);

/// The sum of that graph's costs.
StepWork work_of(const Model& model, const StepOptions& options);

/// The same for each layer. The last entry is the work of no layer: the loss and the optimizer.
std::vector<StepWork> work_by_layer(const Model& model, const StepOptions& options);

/// For each layer, in the forward pass of one example.
std::vector<double> forward_flops(const Model& model);

}  // namespace mantissa
