// What a training step of eager PyTorch asks of a GPU, whatever the GPU and the formats.
#pragma once

#include "core/graph/model.hpp"

namespace mantissa {

/// A value counts each time that it is read or written.
struct StepWork {
  double matmul_flops = 0;   ///< Of linear layers, and of convolutions that are not depthwise.
  double matmul_values = 0;  ///< Their operands and results.
  double image_values = 0;   ///< Those of them that are images, whose layout matters.
  double depthwise_values = 0;
  double other_values = 0;   ///< Of batch norm, activations, pooling, sums and gates.
  double weight_values = 0;  ///< Of the optimizer.
  double ops = 0;            ///< That the host starts.
  double casts = 0;          ///< The ops that autocast adds.
};

StepWork work_of(const Model& model, Index batch);

/// In the forward pass of one example. A multiplication and an addition count as two.
double flops_of(const Model& model, const Network& network, const Layer& layer);

}  // namespace mantissa
