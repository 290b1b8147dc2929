// Activations, and squeeze-excite's gate.
#pragma once

#include "core/graph/op_def.hpp"

namespace mantissa::ops {

class Activate final : public OpDef {
 public:
  explicit Activate(Activation kind) : kind_(kind) {}

  Activation kind() const { return kind_; }

  std::string name() const override { return std::string(to_text(kind_)); }
  std::string pytorch_module(std::span<const Dims> inputs) const override;
  std::vector<Output> infer(std::span<const Dims> inputs) const override { return {{inputs[0]}}; }
  Precision precision() const override { return {{Use::Activation}, {Result::Activation}}; }
  Cost cost(std::span<const Dims> inputs) const override;
  Saved saved_by_pytorch(std::span<const Dims> inputs) const override;
  void lower(Lowering& to) const override;
  void gradient(Backprop& back) const override;
  std::optional<Constant> fold(std::span<const Constant> inputs, const Dims& dims) const override;

 private:
  Activation kind_;
};

/// Images (N, C, H, W) times a gate (N, C, 1, 1).
class ScaleChannels final : public OpDef {
 public:
  std::string name() const override { return "scale_channels"; }
  std::string pytorch_module(std::span<const Dims> /*inputs*/) const override {
    return "Operator(torch.mul)";
  }
  std::vector<Output> infer(std::span<const Dims> inputs) const override;
  Precision precision() const override;
  Cost cost(std::span<const Dims> inputs) const override;
  Saved saved_by_pytorch(std::span<const Dims> inputs) const override;
  void lower(Lowering& to) const override;
  void gradient(Backprop& back) const override;
};

}  // namespace mantissa::ops
