// The work that eager PyTorch gives a GPU, for one op or a whole step, in any format.
#pragma once

namespace mantissa {

/// A value counts each time that it is read or written.
struct StepWork {
  double matmul_flops = 0;   ///< Of linear layers, and of convolutions that are not depthwise.
  double matmul_values = 0;  ///< Their inputs, weights and outputs.
  double image_values = 0;   ///< Those of them that are images, whose layout matters.
  double depthwise_values = 0;
  double other_values = 0;   ///< Of batch norm, activations, pooling, sums and gates.
  double weight_values = 0;  ///< Of the optimizer.
  double ops = 0;            ///< That the host launches.
  double casts = 0;          ///< The ops that autocast adds.
  double matmuls = 0;        ///< And convolutions, forward and backward. Older runs have none.

  StepWork& operator+=(const StepWork& more) {
    matmul_flops += more.matmul_flops;
    matmul_values += more.matmul_values;
    image_values += more.image_values;
    depthwise_values += more.depthwise_values;
    other_values += more.other_values;
    weight_values += more.weight_values;
    ops += more.ops;
    casts += more.casts;
    matmuls += more.matmuls;
    return *this;
  }
};

}  // namespace mantissa
