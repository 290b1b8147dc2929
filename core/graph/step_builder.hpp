// Lets an objective write a step as a PyTorch training loop would, and records it as a graph.
#pragma once

#include "core/backend/op.hpp"
#include "core/graph/model.hpp"
#include "core/graph/step_options.hpp"

namespace mantissa {

/// A step before it is differentiated. The graph's first values are the model's parameters, in
/// order, and its outputs are the losses or the prediction.
struct TracedStep {
  Graph graph;
  std::optional<ValueId> data, targets, noise;
  std::vector<std::vector<ValueId>> losses;  ///< For each parameter group, the terms of its loss.
};

class StepBuilder {
 public:
  enum class Mode : std::uint8_t { Training, Inference };

  /// The model must outlive it. Throws `InputError` for a batch that it cannot take.
  StepBuilder(const Model& model, StepOptions options, Mode mode);

  const StepOptions& options() const { return options_; }

  const Model& model() const { return model_; }

  // Each gives one of the step's batches.
  /// The data, as the first network takes it.
  ValueId data(Index batch = 0);
  ValueId targets(Index batch);
  /// Normal random numbers, as this network takes them.
  ValueId noise(std::size_t network, Index batch = 0);

  /// Runs a network forward, and returns its output.
  ValueId call(std::size_t network, ValueId x);
  /// `loss.backward()` for one parameter group. Its gradients add up until `optimizer_step`.
  void backward(std::size_t group, LossKind loss, ValueId prediction,
                std::optional<ValueId> target = {});
  void optimizer_step(std::size_t group);
  void output(ValueId prediction);

  TracedStep finish() && { return std::move(step_); }

 private:
  ValueId input(std::string name, DType type, Dims dims);
  ValueId examples(std::string name, DType type, const Dims& example);
  ValueId batch_of(ValueId all, Index batch);
  ValueId rescaled(ValueId x, std::size_t network, std::vector<PixelScale> scales = {{1, 0}});
  void add(Node node);

  const Model& model_;
  StepOptions options_;
  Mode mode_;
  TracedStep step_;
  std::optional<ValueId> augmented_;
};

}  // namespace mantissa
