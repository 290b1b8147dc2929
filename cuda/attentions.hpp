// Binds attention or its gradient to a fused engine of cuDNN.
#pragma once

#include "core/backend/attention_problem.hpp"
#include "cuda/binding.hpp"
#include "cuda/tuner.hpp"

namespace mantissa::cuda {

/// Binds nothing if no engine serves. `workspace` is the op's whole one.
std::optional<BoundEngine> bind_engine(Binding& binding, const AttentionProblem& problem,
                                       Workspace workspace, Tuner& tuner);

}  // namespace mantissa::cuda
