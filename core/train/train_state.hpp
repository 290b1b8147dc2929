// One run's memory on a device, and the programs that work on it.
#pragma once

#include "core/compile/compiled_model.hpp"
#include "core/runs/record.hpp"

namespace mantissa {

/// The host's side of a program's inputs, in the types that `BoundProgram` names.
struct Batch {
  std::vector<std::byte> inputs, targets, noise;
  StepClock clock;
};

void upload(const Batch& batch, const BoundProgram& bound, Buffer& arena);

/// Training examples that lie on the device, a row each.
struct ExampleTables {
  const Buffer* inputs = nullptr;
  const Buffer* targets = nullptr;
};

struct StepResult {
  StepMetrics metrics;  ///< Without the step's number and times.
  std::optional<DeviceTiming> timing;
  bool non_finite_weights = false;
};

class TrainState {
 public:
  /// Allocates all that the run will need. The plan and the back end must outlive it.
  TrainState(const CompiledModel& compiled, Backend& backend, double learning_rate);

  const CompiledModel& compiled() const { return compiled_; }
  Index allocated_bytes() const;
  Buffer& buffer() { return *state_; }
  Buffer& arena() { return *arena_; }
  std::vector<EngineChoice> engines() const { return steps_->engines(); }

  /// Fill this before `begin_step` or `infer`.
  Batch& batch() { return batch_; }

  /// How many steps may be begun and not finished.
  Index max_open_steps() const { return steps_->depth(); }
  /// False if the gate ended it, which it cannot do once the state has begun to change.
  /// With tables, their `rows` stand for the batch's inputs and targets.
  bool begin_step(const Gate& gate, ExampleTables tables = {}, std::span<const Index> rows = {});
  /// Waits for the oldest open step.
  StepResult finish_step();

  /// False if the gate ended it.
  bool infer(const Gate& gate);
  /// The last inference's values for one example of the batch.
  std::vector<double> prediction(Index example) const;

  /// A language model's logits for the token after these, which fill its context. Empty if the gate
  /// ended it.
  std::vector<double> next_logits(std::span<const std::int32_t> tokens, const Gate& gate);

  /// A parameter's items are its rows, or for a vector the whole of it.
  Range items_of(std::size_t parameter) const { return {0, kept_tensor(parameter).shape.n}; }
  /// In PyTorch's order, from or to any master copy.
  std::vector<double> read_parameter(std::size_t parameter, Range items) const;
  void write_parameter(std::size_t parameter, Range items, std::span<const double> values);
  void fill_parameter(std::size_t parameter, const ValueReader& read);
  /// Small ranges of its items, so that moving it adds next to nothing to a run's memory.
  std::vector<Range> parts_of(std::size_t parameter) const;
  DType saved_type(std::size_t parameter) const { return kept_tensor(parameter).type; }

 private:
  const Tensor& kept_tensor(std::size_t parameter) const;

  const CompiledModel& compiled_;
  std::unique_ptr<Buffer> state_, arena_;
  std::unique_ptr<StepQueue> steps_;
  std::unique_ptr<Executable> inference_, generation_;
  std::vector<bool> may_stop_before_;
  Batch batch_;
  std::vector<StepInput> inputs_;
  std::vector<double> reported_;
};

}  // namespace mantissa
