// Work that watches a run, such as evaluation or probes. None of it may change the run's bits.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "core/runs/record.hpp"

namespace mantissa {

class Run;

/// Each run has its own, and calls them in order. An exception fails the run.
class Callback {
 public:
  virtual ~Callback() = default;

  /// Before a stretch of steps. Returns the step after which it must be called again.
  virtual Index before_steps(Run& /*run*/) { return Settings::max_steps; }
  /// After each step, and for each step that a resumed run or a fork has already.
  virtual void on_step(const Run& /*run*/, const StepMetrics& /*metrics*/,
                       bool /*non_finite_weights*/) {}
  /// After each time slice of a run that goes on.
  virtual void after_turn(Run& /*run*/) {}
  /// When it ends for any reason, with its last weights.
  virtual void on_end(Run& /*run*/) {}
  /// After that, once its state is saved or not needed, so that this may free it.
  virtual void after_end(Run& /*run*/) {}
  /// Before its summary is published or saved. It must not throw.
  virtual void summarise(Run& /*run*/) {}
};

using Callbacks = std::vector<std::unique_ptr<Callback>>;
using MakeCallbacks = std::function<Callbacks()>;

}  // namespace mantissa
