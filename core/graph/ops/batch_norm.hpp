// Batch norm over the second dimension, and an activation that may be fused into it.
#pragma once

#include "core/graph/op_def.hpp"

namespace mantissa::ops {

class BatchNorm final : public OpDef {
 public:
  enum Input : std::uint8_t { X, Weight, Bias, Mean, Variance, BatchesTracked };

  struct Attributes {
    double epsilon = 1e-5;
    double momentum = 0.1;
    /// In training it outputs the batch's mean and variance too, and updates the running ones.
    /// Otherwise it normalises with those that it is given.
    bool is_training = true;
    Activation activation = Activation::Identity;
  };

  explicit BatchNorm(Attributes attributes) : attributes_(attributes) {}

  const Attributes& attributes() const { return attributes_; }

  std::string name() const override;
  std::string pytorch_module(std::span<const Dims> inputs) const override;
  std::vector<Output> infer(std::span<const Dims> inputs) const override;
  Precision precision() const override;
  Cost cost(std::span<const Dims> inputs) const override;
  Saved saved_by_pytorch(std::span<const Dims> inputs) const override;
  void lower(Lowering& to) const override;
  void gradient(Backprop& back) const override;
  std::shared_ptr<const OpDef> for_inference() const override;

 private:
  Attributes attributes_;
};

}  // namespace mantissa::ops
