// The ops of a training step that are no part of a network. None is differentiated.
#pragma once

#include "core/graph/op_def.hpp"
#include "core/graph/step_options.hpp"

namespace mantissa::ops {

/// A tensor that the host writes before the step.
class Input final : public NodeOp {
 public:
  std::string name() const override { return "input"; }
  Precision precision() const override { return {{}, {Result::Fixed}}; }
  Cost cost(std::span<const Dims> /*inputs*/) const override { return {}; }
  void lower(Lowering& to) const override { to.output(); }
};

/// x / divisor + offset, as activations. In PyTorch the data loader does it, so it costs nothing.
class Rescale final : public NodeOp {
 public:
  /// With one scale, or one for each channel.
  explicit Rescale(std::vector<PixelScale> scales) : scales_(std::move(scales)) {}

  std::string name() const override { return "rescale"; }
  Precision precision() const override { return {{Use::AsStored}, {Result::Activation}}; }
  Cost cost(std::span<const Dims> /*inputs*/) const override { return {}; }
  void lower(Lowering& to) const override {
    op::Convert convert{to.input(0), to.output(), scales_[0].divisor, scales_[0].offset};
    for (const PixelScale& scale : scales_) {
      if (scales_.size() == 1) break;
      convert.divisors.push_back(scale.divisor);
      convert.offsets.push_back(scale.offset);
    }
    to.emit(std::move(convert));
  }

 private:
  std::vector<PixelScale> scales_;
};

/// From a prediction and any target: the loss, and the prediction's scaled gradient. The backward
/// pass for the parameter group `group` starts here.
class Loss final : public NodeOp {
 public:
  Loss(op::LossKind kind, std::size_t trained, double smoothing)
      : group(trained), kind_(kind), smoothing_(smoothing) {}

  std::string name() const override { return "loss"; }
  Precision precision() const override {
    return {{Use::AsStored, Use::AsStored}, {Result::Fixed, Result::LikePrimal}};
  }
  /// Its launches are counted with the optimizer's.
  Cost cost(std::span<const Dims> /*inputs*/) const override { return {}; }
  void lower(Lowering& to) const override {
    to.emit(op::Loss{kind_, to.input(0), to.input(1), to.control(group), to.output(0), to.output(1),
                     smoothing_});
  }

  std::size_t group;

 private:
  op::LossKind kind_;
  double smoothing_;
};

/// Adds two gradients of one value.
class AddGradients final : public NodeOp {
 public:
  explicit AddGradients(bool of_parameter) : of_parameter_(of_parameter) {}

  std::string name() const override { return "add"; }
  Precision precision() const override {
    return {{Use::Summand, Use::Summand}, {Result::GradientSum}};
  }
  /// A parameter's is counted with the optimizer's passes.
  Cost cost(std::span<const Dims> inputs) const override {
    const double x = count_of(inputs[0]);
    return of_parameter_ ? Cost{x} : Cost::memory_bound(x, 3 * x);
  }
  void lower(Lowering& to) const override {
    to.emit(op::Add{to.input(0), to.input(1), to.output()});
  }

 private:
  bool of_parameter_;
};

/// Updates a parameter group. `differentiate` gives it the group's gradients as inputs.
class OptimizerStep final : public NodeOp {
 public:
  explicit OptimizerStep(std::size_t trained) : group(trained) {}

  std::string name() const override { return "optimizer_step"; }
  Precision precision() const override { return {}; }
  Cost cost(std::span<const Dims> inputs) const override {
    constexpr double launches_with_loss = 12;
    constexpr double passes = 8;
    Cost cost{0, {.ops = launches_with_loss}};
    for (const Dims& gradient : inputs) cost.work.weight_values += passes * count_of(gradient);
    return cost;
  }
  void lower(Lowering& to) const override { to.emit_optimizer_step(group); }

  std::size_t group;
};

}  // namespace mantissa::ops
