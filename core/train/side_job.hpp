// Keeps work that only watches a run within a share of the run's own time.
#pragma once

#include "core/run/record.hpp"

namespace mantissa {

class SideJob {
 public:
  SideJob(double share, Index run_steps) : share_(share), run_steps_(run_steps) {}

  /// `guess_ms` stands for its cost until it has been done once. That first time may be paid from
  /// the rest of the run, so that there is soon something to see.
  bool is_due(const StepFigures& figures, double guess_ms) const {
    constexpr Index most_times = 100;
    constexpr Index first_step = 4;  // The step's time is known from here on.
    if (figures.steps < first_step || figures.steps >= run_steps_) return false;
    const double step_ms = figures.step_ms / (1 - figures.data_wait_share);
    if (last_step_ == 0) return guess_ms <= share_ * step_ms * static_cast<double>(run_steps_);
    return figures.steps > last_step_ + run_steps_ / most_times &&
           spent_ms_ + last_ms_ <= share_ * step_ms * static_cast<double>(figures.steps);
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
