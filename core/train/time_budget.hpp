// Keeps work that only watches a run within a share of the run's own time.
#pragma once

#include "core/runs/record.hpp"

namespace mantissa {

class TimeBudget {
 public:
  TimeBudget(double share, Index run_steps) : share_(share), run_steps_(run_steps) {}

  /// `guess_ms` stands for its cost until it has been done once. That first time may be paid from
  /// the rest of the run, so that there is soon something to see.
  bool is_due(const RunMetrics& metrics, double guess_ms) const {
    constexpr Index max_times = 100;
    constexpr Index first_step = 4;  // The step's time is known from here on.
    if (metrics.steps < first_step || metrics.steps >= run_steps_) return false;
    const double step_ms = metrics.step_ms / (1 - metrics.data_wait_share);
    if (last_step_ == 0) return guess_ms <= share_ * step_ms * static_cast<double>(run_steps_);
    return metrics.steps > last_step_ + run_steps_ / max_times &&
           spent_ms_ + last_ms_ <= share_ * step_ms * static_cast<double>(metrics.steps);
  }

  void note(Index step, double cost_ms) {
    last_step_ = step;
    last_ms_ = cost_ms;
    spent_ms_ += cost_ms;
  }

 private:
  double share_;
  Index run_steps_;
  Index last_step_ = 0;
  double last_ms_ = 0;
  double spent_ms_ = 0;
};

}  // namespace mantissa
