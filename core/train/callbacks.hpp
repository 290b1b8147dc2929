// The callbacks for samples, evaluation and checkpoints.
#pragma once

#include "core/train/callback.hpp"
#include "core/train/control.hpp"
#include "core/train/evaluator.hpp"

namespace mantissa {

class SampleCallback final : public Callback {
 public:
  explicit SampleCallback(Evaluator& evaluator) : evaluator_(evaluator) {}

  void after_turn(Run& run) override;
  void on_end(Run& run) override { sample(run); }

 private:
  void sample(Run& run);

  Evaluator& evaluator_;
  Control::Clock::time_point last_time_;
  double last_cost_ms_ = 0;
  Index last_step_ = 0;
};

/// Evaluates on a few examples along the way, and on all that were asked for after the last step.
class EvaluationCallback final : public Callback {
 public:
  explicit EvaluationCallback(Evaluator& evaluator) : evaluator_(evaluator) {}

  Index before_steps(Run& run) override;
  void on_end(Run& run) override;

 private:
  std::optional<Quality> evaluate(Run& run, Index examples);

  Evaluator& evaluator_;
};

/// A crash loses at most a fifth of the run so far, or a minute, unless saving would take over 2%.
class CheckpointCallback final : public Callback {
 public:
  explicit CheckpointCallback(const Control& control) : begun_(control.now()), last_time_(begun_) {}

  void after_turn(Run& run) override;

 private:
  Control::Clock::time_point begun_, last_time_;
  double last_cost_ms_ = 0;
};

}  // namespace mantissa
