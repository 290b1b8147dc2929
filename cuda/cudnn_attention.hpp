// Attention and its gradient, as the patterns of operations that cuDNN's fused engines recognise.
// cuDNN's single operation for attention has no causal mask before version 9.21.
#pragma once

#include "core/backend/attention_problem.hpp"
#include "cuda/cudnn_descriptor.hpp"

namespace mantissa::cuda {

/// A run gives the addresses of the problem's matrices, of its log sums, and for the gradient, of
/// room for as many floats again.
RunnableGraph describe_attention(cudnnHandle_t handle, const AttentionProblem& problem);

}  // namespace mantissa::cuda
