// One run's memory on a device, and the programs that work on it.
#pragma once

#include "core/run/record.hpp"

namespace mantissa {

/// The host's side of a program's inputs, in the types that `BoundProgram` names.
struct Batch {
  std::vector<std::byte> inputs, targets, noise;
};

class Trainer {
 public:
  /// Allocates all that the run will need. The plan and the back end must outlive it.
  Trainer(const RunPlan& plan, Backend& backend, double learning_rate);

  const RunPlan& plan() const { return plan_; }
  Index allocated_bytes() const;
  Buffer& arena() { return *arena_; }

  /// Fill this before `step` or `infer`.
  Batch& batch() { return batch_; }

  /// Leaves the step's number and times to the caller. Empty if the gate ended it, which it is
  /// not asked to do in the middle of changing the state.
  std::optional<StepMetrics> step(const Gate& gate);
  bool has_non_finite_weights() const { return non_finite_weights_; }

  /// False if the gate ended it.
  bool infer(const Gate& gate);
  /// The last inference's values for one example of the batch.
  std::vector<double> prediction(Index example) const;

  /// A parameter's items along its first axis, in PyTorch's order, from or to any master copy.
  std::vector<double> read_parameter(std::size_t parameter, Range items) const;
  void write_parameter(std::size_t parameter, Range items, std::span<const double> values);
  DType saved_type(std::size_t parameter) const { return kept_tensor(parameter).type; }

 private:
  void upload(const BoundProgram& bound);
  const Tensor& kept_tensor(std::size_t parameter) const;

  const RunPlan& plan_;
  std::unique_ptr<Buffer> state_, arena_;
  std::unique_ptr<Executable> step_, inference_;
  std::vector<bool> may_stop_before_;
  Batch batch_;
  bool non_finite_weights_ = false;
};

}  // namespace mantissa
