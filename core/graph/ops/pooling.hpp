// Pooling of images.
#pragma once

#include "core/graph/op_def.hpp"

namespace mantissa::ops {

/// With `ceil_mode`, a last window may hang over the end, if it starts before that.
constexpr Index pooled_extent(const Slide& slide, Index input, bool ceil_mode) {
  const Index extent = slide.output_extent(input + (ceil_mode ? slide.stride - 1 : 0));
  return (extent - 1) * slide.stride >= input + slide.padding ? extent - 1 : extent;
}

class MaxPool final : public OpDef {
 public:
  explicit MaxPool(Window window, bool ceil_mode = false)
      : window_(window), ceil_mode_(ceil_mode) {}

  std::string name() const override;
  std::string pytorch_module(std::span<const Dims> inputs) const override;
  std::vector<Output> infer(std::span<const Dims> inputs) const override;
  Precision precision() const override;
  Cost cost(std::span<const Dims> inputs) const override;
  Saved saved_by_pytorch(std::span<const Dims> inputs) const override;
  void lower(Lowering& to) const override;
  void gradient(Backprop& back) const override;

 private:
  Window window_;
  bool ceil_mode_;
};

/// The mean of each window, padding included.
class AvgPool final : public OpDef {
 public:
  explicit AvgPool(Window window) : window_(window) {}

  std::string name() const override;
  std::string pytorch_module(std::span<const Dims> inputs) const override;
  std::vector<Output> infer(std::span<const Dims> inputs) const override;
  Precision precision() const override { return {{Use::Activation}, {Result::Activation}}; }
  Cost cost(std::span<const Dims> inputs) const override;
  Saved saved_by_pytorch(std::span<const Dims> /*inputs*/) const override {
    return {.inputs = true};
  }
  void lower(Lowering& to) const override;
  void gradient(Backprop& back) const override;

 private:
  Window window_;
};

/// The mean of each whole image: (N, C, 1, 1).
class GlobalAvgPool final : public OpDef {
 public:
  std::string name() const override { return "global_avg_pool"; }
  std::string pytorch_module(std::span<const Dims> /*inputs*/) const override {
    return "nn.AdaptiveAvgPool2d(1)";
  }
  std::vector<Output> infer(std::span<const Dims> inputs) const override;
  Precision precision() const override { return {{Use::Activation}, {Result::Activation}}; }
  Cost cost(std::span<const Dims> inputs) const override;
  Saved saved_by_pytorch(std::span<const Dims> /*inputs*/) const override { return {}; }
  void lower(Lowering& to) const override;
  void gradient(Backprop& back) const override;
};

}  // namespace mantissa::ops
