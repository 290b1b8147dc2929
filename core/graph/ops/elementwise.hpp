// Ops that work value by value, and the view that only renames a shape.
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

 private:
  Activation kind_;
};

/// a + b, which have one shape.
class Add final : public OpDef {
 public:
  std::string name() const override { return "add"; }
  std::string pytorch_module(std::span<const Dims> /*inputs*/) const override {
    return "Operator(torch.add)";
  }
  std::vector<Output> infer(std::span<const Dims> inputs) const override;
  Precision precision() const override;
  Cost cost(std::span<const Dims> inputs) const override;
  Saved saved_by_pytorch(std::span<const Dims> /*inputs*/) const override { return {}; }
  void lower(Lowering& to) const override;
  void gradient(Backprop& back) const override;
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

/// The same values in another shape, at no cost.
class View final : public OpDef {
 public:
  /// `dims` may have any batch: it takes its input's. `use` says whether the input is rounded.
  explicit View(Dims dims, Use use = Use::AsStored) : dims_(std::move(dims)), use_(use) {}

  std::string name() const override { return "view"; }
  std::string pytorch_module(std::span<const Dims> inputs) const override;
  std::vector<Output> infer(std::span<const Dims> inputs) const override;
  Precision precision() const override { return {{use_}, {Result::View}}; }
  Cost cost(std::span<const Dims> /*inputs*/) const override { return {}; }
  Saved saved_by_pytorch(std::span<const Dims> /*inputs*/) const override { return {}; }
  void lower(Lowering& /*to*/) const override {}
  void gradient(Backprop& back) const override { back.pass_through(0, Use::AsStored); }

 private:
  Dims dims_;
  Use use_;
};

}  // namespace mantissa::ops
