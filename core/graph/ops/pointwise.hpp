// The general ops: functions of broadcast operands, reductions, resampling and dropout.
#pragma once

#include "core/graph/op_def.hpp"

namespace mantissa::ops {

class Pointwise final : public OpDef {
 public:
  struct Attributes {
    Function function;
    /// For each operand, its value if it is a number. The others are the node's inputs, in order.
    std::array<std::optional<double>, 3> numbers{std::nullopt, std::nullopt, 0};
    Autocast autocast = Autocast::Promote;
    std::optional<DType> integer_type;  ///< Of a result that is not floating point.
    /// In PyTorch it is part of the op before it, as a group norm's weight is.
    bool is_fused_in_pytorch = false;
  };

  explicit Pointwise(Attributes attributes) : attributes_(attributes) {}

  Function function() const { return attributes_.function; }

  std::string name() const override;
  std::string pytorch_module(std::span<const Dims> inputs) const override;
  std::vector<Output> infer(std::span<const Dims> inputs) const override;
  Precision precision() const override;
  Cost cost(std::span<const Dims> inputs) const override;
  Saved saved_by_pytorch(std::span<const Dims> inputs) const override;
  void lower(Lowering& to) const override;
  void gradient(Backprop& back) const override;
  std::optional<Constant> fold(std::span<const Constant> inputs, const Dims& dims) const override;

 private:
  void add_gradient(Backprop& back, std::size_t operand) const;
  /// The number of the input that an operand is.
  std::size_t input_of(std::size_t operand) const;

  Attributes attributes_;
};

/// The node's two inputs, added in the layout of the first.
void lower_sum(Lowering& to);

/// The reduced axes stay, with a length of one.
class Reduce final : public OpDef {
 public:
  enum class Kind : std::uint8_t { Sum, Mean, Max };

  Reduce(Kind kind, AxisOrder axes) : kind_(kind), axes_(std::move(axes)) {}

  std::string name() const override;
  std::vector<Output> infer(std::span<const Dims> inputs) const override;
  Precision precision() const override;
  Cost cost(std::span<const Dims> inputs) const override;
  Saved saved_by_pytorch(std::span<const Dims> /*inputs*/) const override {
    return {.inputs = kind_ == Kind::Max, .output = kind_ == Kind::Max};
  }
  void lower(Lowering& to) const override;
  void gradient(Backprop& back) const override;
  std::optional<Constant> fold(std::span<const Constant> inputs, const Dims& dims) const override;

 private:
  Kind kind_;
  AxisOrder axes_;
};

/// For each place of the output along an axis, the places of the input that it sums, with weights.
using AxisMix = std::vector<std::vector<std::pair<Index, double>>>;

/// Its inputs are x, and the two `tables` as constants.
class Resample final : public OpDef {
 public:
  Resample(std::size_t axis, Index to, Autocast autocast)
      : axis_(axis), to_(to), autocast_(autocast) {}

  /// As the back ends read them: for the op, and for its gradient.
  static std::array<Constant, 2> tables(const AxisMix& mix, Index from);

  std::string name() const override;
  std::vector<Output> infer(std::span<const Dims> inputs) const override;
  Precision precision() const override {
    return {{Use::Promoted}, {Result::Activation}, autocast_};
  }
  Cost cost(std::span<const Dims> inputs) const override;
  Saved saved_by_pytorch(std::span<const Dims> /*inputs*/) const override { return {}; }
  void lower(Lowering& to) const override;
  void gradient(Backprop& back) const override;
  std::optional<Constant> fold(std::span<const Constant> inputs, const Dims& dims) const override;

 private:
  std::size_t axis_;
  Index to_;
  Autocast autocast_;
};

/// With a probability of zero, it is a view.
class Dropout final : public OpDef {
 public:
  explicit Dropout(double probability) : probability_(probability) {}

  std::string name() const override;
  std::string pytorch_module(std::span<const Dims> inputs) const override;
  std::vector<Output> infer(std::span<const Dims> inputs) const override { return {{inputs[0]}}; }
  Precision precision() const override;
  Cost cost(std::span<const Dims> inputs) const override;
  Saved saved_by_pytorch(std::span<const Dims> inputs) const override;
  void lower(Lowering& to) const override;
  void gradient(Backprop& back) const override;
  std::shared_ptr<const OpDef> for_inference() const override {
    return std::make_shared<Dropout>(0);
  }
  bool is_random() const override { return probability_ > 0; }

 private:
  double probability_;
};

/// Random values with this mean, each zero with this probability. Evaluation takes the mean.
/// Stochastic depth and the dropout of whole channels multiply by them.
class Bernoulli final : public OpDef {
 public:
  Bernoulli(BatchedDims dims, double zero_probability, double mean)
      : dims_(std::move(dims)), probability_(zero_probability), mean_(mean) {}

  std::shared_ptr<const OpDef> divided_by(double divisor) const {
    return std::make_shared<Bernoulli>(dims_, probability_, mean_ / divisor);
  }

  std::string name() const override;
  std::vector<Output> infer(std::span<const Dims> /*inputs*/) const override {
    return {{dims_.dims}};
  }
  Precision precision() const override { return {{}, {Result::Activation}}; }
  Cost cost(std::span<const Dims> /*inputs*/) const override {
    return Cost::memory_bound(0, 3 * count_of(dims_.dims), 2);
  }
  Saved saved_by_pytorch(std::span<const Dims> /*inputs*/) const override { return {}; }
  void lower(Lowering& to) const override;
  void gradient(Backprop& /*back*/) const override {}
  std::shared_ptr<const OpDef> for_inference() const override {
    return std::make_shared<Bernoulli>(dims_, 0, mean_);
  }
  std::shared_ptr<const OpDef> rebatched(Index from, Index to) const override {
    return std::make_shared<Bernoulli>(dims_.rebatched(from, to), probability_, mean_);
  }
  bool is_random() const override { return probability_ > 0; }

 private:
  BatchedDims dims_;
  double probability_, mean_;
};

}  // namespace mantissa::ops
