// Lowers networks to ops in a recipe's formats, and differentiates them.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "core/backend/program.hpp"
#include "core/compile/state_layout.hpp"

namespace mantissa {

/// Places among a layer's parameters.
enum Slot : std::uint8_t { Weight, Bias, RunningMean, RunningVariance, Batches };

enum class Mode : std::uint8_t { Training, Inference };

/// Which gradients a backward pass is for.
struct Wanted {
  bool weights = true;
  bool input = false;
};

/// One pass through a network: its output, and how to emit each layer's backward ops.
struct Pass {
  using Backward = std::function<TensorId(TensorId dy, Wanted wanted)>;

  struct Lowered {
    TensorId output;
    Backward backward;
    Backward backward_to_second;  ///< For a layer with two inputs.
  };

  const Network* network = nullptr;
  TensorId input = no_tensor;
  TensorId output = no_tensor;
  std::vector<Lowered> tape;  ///< For each layer.

  TensorId value_at(int layer) const {
    return layer == Layer::network_input ? input : tape[layer].output;
  }
};

/// Where a probe finds a layer's values in a step. A layer that runs twice shows its first pass.
struct LayerTaps {
  TensorId output = no_tensor;
  TensorId output_gradient = no_tensor;  ///< As the layer's backward ops read it.
  TensorId weight_gradient = no_tensor;  ///< As the optimizer reads it.
};

class ProgramBuilder {
 public:
  ProgramBuilder(const Model& model, const Recipe& recipe, const StateLayout& state);

  const Tensor& operator[](TensorId id) const { return program_[id]; }

  TensorId input(std::string name, DType type, Shape shape);
  void mark_output(TensorId id) { program_.outputs.push_back(id); }
  /// x / divisor + offset, in the type of a network's first layer.
  TensorId to_activations(std::size_t network, TensorId x, double divisor = 1, double offset = 0);

  Pass forward(std::size_t network, TensorId x, Mode mode);

  struct LossTensors {
    TensorId value, gradient;
  };
  /// `network` is the one whose loss scale applies.
  LossTensors loss(op::LossKind kind, TensorId prediction, TensorId target, std::size_t network);

  /// Weight gradients add up until `update`. Returns the input's gradient, if it is wanted.
  TensorId backward(const Pass& pass, TensorId dy, Wanted wanted);

  /// Emits all that changes the state: the running statistics so far, then the optimizer's step.
  void update(std::size_t network, const OptimizerRule& rule, Index seed);

  /// In the order of `Model::trained_layers`.
  std::vector<LayerTaps> taps() const;

  /// The activations that were not kept for the backward pass.
  std::vector<std::string> recomputed() const { return {recomputed_.begin(), recomputed_.end()}; }

  Program finish() && { return std::move(program_); }

 private:
  using Lowered = Pass::Lowered;

  /// How a layer's products are done.
  struct Matmuls {
    explicit Matmuls(const Recipe& recipe);

    Format operands, gradients;
    bool scaled;
    Format arithmetic;  ///< What the ops themselves are told. Their tensors have its type.
  };

  Lowered lower(const Layer& layer, const Pass& pass, Mode mode);
  Lowered lower_plainly(const Layer& layer, const std::vector<TensorId>& inputs, Mode mode);
  Lowered dense(const Layer& layer, TensorId x);
  Lowered convolution(const Layer& layer, TensorId x);
  Lowered batch_norm(const Layer& layer, TensorId x, Mode mode);
  Lowered activation(const Layer& layer, TensorId x);
  Lowered max_pool(const Layer& layer, TensorId x);
  Lowered window_mean(const Layer& layer, TensorId x);
  Lowered average_pool(const Layer& layer, TensorId x);
  Lowered sum(const Layer& layer, TensorId a, TensorId b);
  Lowered gate(const Layer& layer, TensorId x, TensorId gate);
  void bias_gradient(const Layer& layer, TensorId bias, TensorId dy);

  void emit(std::string label, Op op);
  TensorId scratch(std::string name, DType type, Shape shape,
                   Purpose purpose = Purpose::Activations);
  TensorId output_of(const Layer& layer, TensorId x);
  TensorId gradient_for(TensorId x, Purpose purpose = Purpose::Activations);
  TensorId stored(const Layer& layer, std::size_t slot) const;
  TensorId operand(const Layer& layer, std::size_t slot);
  /// `x` as values of `format` in a tensor of `type`, with an op only if one is needed.
  TensorId rounded(TensorId x, Format format, DType type, bool scaled = false);
  TensorId rounded(TensorId x, Format format) { return rounded(x, format, storage_of(format)); }
  TensorId product_input(const Matmuls& products, TensorId x, Format format);
  TensorId gradient_operand(const Layer& layer, TensorId dy);
  /// `x` for a backward op: made again where that is cheap, so that it need not be kept.
  TensorId recalled(TensorId x);
  void accumulate(const Layer& layer, std::size_t slot, TensorId gradient);

  const Model& model_;
  const Recipe& recipe_;
  const StateLayout& state_;
  Program program_;
  std::map<std::size_t, TensorId> casts_;      ///< By parameter, until it is updated.
  std::map<std::size_t, TensorId> gradients_;  ///< Likewise.
  std::vector<Instruction> pending_statistics_;
  std::map<TensorId, Format> narrowed_;  ///< Tensors whose values are narrower than their type.
  std::map<const Layer*, LayerTaps> taps_;
  std::map<TensorId, op::Normalize> remakes_;  ///< By their results.
  std::set<std::string> recomputed_;
  Phase phase_ = Phase::Forward;
};

}  // namespace mantissa
