// Stability and speed metrics, updated step by step.
#pragma once

#include <queue>

#include "core/runs/record.hpp"

namespace mantissa {

/// An exponential moving average with no bias towards zero, which passes over non-finite values.
class Smoother {
 public:
  /// `span` is about how many of the latest values count.
  explicit Smoother(double span = 20) : keep_(1 - 1 / span) {}

  void add(double value);
  /// NaN until a finite value has come.
  double value() const { return weight_ > 0 ? mean_ : not_a_number; }

 private:
  double keep_;
  double weight_ = 0;
  double mean_ = 0;
};

/// A spike is a stretch of steps whose loss is over twice the smoothed loss before it, and
/// above that by over ten times the usual deviation. The first 20 steps only set the level.
class SpikeDetector {
 public:
  /// True at a spike's first step.
  bool add(double loss);
  double level() const { return level_.value(); }

 private:
  Smoother level_, deviation_;
  Index seen_ = 0;
  bool inside_ = false;
};

class RunningMedian {
 public:
  void add(double value);
  double value() const;

 private:
  std::priority_queue<double> lower_;
  std::priority_queue<double, std::vector<double>, std::greater<>> upper_;
};

class StepStatistics {
 public:
  /// Timing leaves out this many first steps, once there are more.
  static constexpr Index warm_up_steps = 3;

  /// The steps before a fork were another recipe's, so they count for neither time nor skips.
  explicit StepStatistics(const RunRecord& run)
      : batch_(run.settings.step_examples()),
        forked_at_(run.forked_at()),
        steps_per_epoch_(run.steps_per_epoch) {}

  void add(const StepMetrics& metrics);
  const RunMetrics& metrics() const { return metrics_; }

 private:
  struct Timing {
    RunningMedian median_ms;
    double steps = 0;
    double total_ms = 0;
    double data_ms = 0;
  };

  Index batch_, forked_at_, steps_per_epoch_;
  RunMetrics metrics_;
  SpikeDetector main_, generator_;
  Timing timing_;
};

}  // namespace mantissa
