// A training step that is run op by op, on a state that does not matter, so that its tensors can be
// read as they are written.
#pragma once

#include "core/runs/probe.hpp"
#include "core/train/train_state.hpp"

namespace mantissa {

/// At most this many values of a tensor are read, in runs that are spread over it.
inline constexpr Index sample_size = 16384;

std::vector<double> sample_of(const Buffer& buffer, const Tensor& tensor);
bool is_finite(const Buffer& buffer, const Tensor& tensor);

/// By probed layer. A tap that a layer lacks has no values.
using Samples = std::vector<ByTap<std::vector<double>>>;

class ShadowStep {
 public:
  /// Takes memory for a state. The arguments must outlive it.
  ShadowStep(const CompiledModel& compiled, Backend& backend, Buffer& arena);

  const CompiledModel& compiled() const { return compiled_; }
  Buffer& state() { return *state_; }

  /// Of the layers' taps. `after_update` is called with each parameter group but the last, once it
  /// is updated. Empty if the gate ended it.
  std::optional<Samples> sample_step(const Batch& batch, const Gate& gate,
                                     const std::function<void(std::size_t)>& after_update = {});

  /// Whether the last step left anything that is not finite in its metrics.
  bool went_wrong() const;
  /// Reads every value that each op writes, so it is slow.
  std::optional<Fault> find_fault(const Batch& batch, const Gate& gate);

 private:
  /// Calls `after(op)` behind each op, until that returns false.
  bool run(const Batch& batch, const Gate& gate, const std::function<bool(std::size_t)>& after);
  const Buffer& home_of(const Tensor& tensor) const;

  const CompiledModel& compiled_;
  Program program_;  ///< Unfused.
  std::unique_ptr<Buffer> state_;
  Buffer& arena_;
  std::unique_ptr<Executable> step_;
};

}  // namespace mantissa
