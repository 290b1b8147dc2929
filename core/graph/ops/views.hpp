// Ops that only rearrange values. All but the last two take no memory where strides allow.
#pragma once

#include "core/graph/op_def.hpp"

namespace mantissa::ops {

/// An op whose output is some of its input's memory.
class ViewOp : public OpDef {
 public:
  Precision precision() const override { return {{Use::AsStored}, {Result::View}}; }
  Cost cost(std::span<const Dims> /*inputs*/) const override { return {}; }
  Saved saved_by_pytorch(std::span<const Dims> /*inputs*/) const override {
    return {.is_in_place = true};
  }
  void lower(Lowering& to) const override;
  std::optional<Constant> fold(std::span<const Constant> inputs, const Dims& dims) const override;

 private:
  virtual Strided viewed(Strided input, const Dims& from, const Dims& to) const = 0;
};

/// The same values in another shape. It is copied if no strides can describe that.
class View final : public OpDef {
 public:
  struct Options {
    Use use = Use::AsStored;  ///< Whether the input is rounded.
    bool pytorch_copies =
        false;  ///< As `contiguous` and `reshape` may, where PyTorch's layout is not ours.
    bool stops_gradient = false;  ///< As `detach` does.
  };

  explicit View(BatchedDims dims) : dims_(std::move(dims)) {}
  View(BatchedDims dims, Options options) : dims_(std::move(dims)), options_(options) {}

  bool stops_gradient() const { return options_.stops_gradient; }
  bool pytorch_copies() const { return options_.pytorch_copies; }

  std::string name() const override { return options_.stops_gradient ? "detach" : "view"; }
  std::string pytorch_module(std::span<const Dims> inputs) const override;
  std::vector<Output> infer(std::span<const Dims> inputs) const override;
  Precision precision() const override { return {{options_.use}, {Result::View}}; }
  Cost cost(std::span<const Dims> inputs) const override;
  Saved saved_by_pytorch(std::span<const Dims> /*inputs*/) const override {
    return {.is_in_place = !options_.pytorch_copies};
  }
  void lower(Lowering& to) const override;
  void gradient(Backprop& back) const override;
  std::shared_ptr<const OpDef> rebatched(Index from, Index to) const override;
  std::optional<Constant> fold(std::span<const Constant> inputs, const Dims& dims) const override;

 private:
  BatchedDims dims_;
  Options options_;
};

/// The output's axis i is the input's `axes[i]`.
class Permute final : public ViewOp {
 public:
  explicit Permute(AxisOrder axes) : axes_(std::move(axes)) {}

  std::string name() const override;
  std::vector<Output> infer(std::span<const Dims> inputs) const override;
  void gradient(Backprop& back) const override;

  const AxisOrder& axes() const { return axes_; }
  static AxisOrder inverse(const AxisOrder& axes);

 private:
  Strided viewed(Strided input, const Dims& from, const Dims& to) const override;

  AxisOrder axes_;
};

class Slice final : public ViewOp {
 public:
  explicit Slice(AxisPart part) : part_(part) {}

  const AxisPart& part() const { return part_; }

  std::string name() const override;
  std::vector<Output> infer(std::span<const Dims> inputs) const override;
  void gradient(Backprop& back) const override { back.pass_to_part(part_); }

 private:
  Strided viewed(Strided input, const Dims& /*from*/, const Dims& /*to*/) const override {
    return part_.of(std::move(input));
  }

  AxisPart part_;
};

class Expand final : public ViewOp {
 public:
  explicit Expand(BatchedDims dims) : dims_(std::move(dims)) {}

  std::string name() const override { return "expand"; }
  std::vector<Output> infer(std::span<const Dims> inputs) const override;
  void gradient(Backprop& back) const override;
  std::shared_ptr<const OpDef> rebatched(Index from, Index to) const override;

 private:
  Strided viewed(Strided input, const Dims& from, const Dims& to) const override {
    return broadcast_to(std::move(input), from, to);
  }

  BatchedDims dims_;
};

class Concat final : public OpDef {
 public:
  Concat(std::size_t axis, std::size_t inputs) : axis_(axis), inputs_(inputs) {}

  std::string name() const override;
  std::vector<Output> infer(std::span<const Dims> inputs) const override;
  Precision precision() const override {
    return {std::vector(inputs_, Use::Promoted), {Result::Activation}};
  }
  Cost cost(std::span<const Dims> inputs) const override;
  Saved saved_by_pytorch(std::span<const Dims> /*inputs*/) const override { return {}; }
  void lower(Lowering& to) const override;
  void gradient(Backprop& back) const override;
  std::optional<Constant> fold(std::span<const Constant> inputs, const Dims& dims) const override;

 private:
  std::size_t axis_, inputs_;
};

/// With one value, by so many places before and after each axis.
class Pad final : public OpDef {
 public:
  Pad(Dims before, Dims after, double value)
      : before_(std::move(before)), after_(std::move(after)), value_(value) {}

  std::string name() const override { return "pad"; }
  std::vector<Output> infer(std::span<const Dims> inputs) const override;
  Precision precision() const override { return {{Use::Promoted}, {Result::Activation}}; }
  Cost cost(std::span<const Dims> inputs) const override;
  Saved saved_by_pytorch(std::span<const Dims> /*inputs*/) const override { return {}; }
  void lower(Lowering& to) const override;
  void gradient(Backprop& back) const override;
  std::optional<Constant> fold(std::span<const Constant> inputs, const Dims& dims) const override;

 private:
  Dims before_, after_;
  double value_;
};

inline op::Map copy_op(const Dims& dims, Strided to, Strided from) {
  return {Function::Copy, dims, std::move(to), {std::move(from), {}, {}}};
}

}  // namespace mantissa::ops
