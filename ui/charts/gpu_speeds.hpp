// How fast runs would train on a named GPU: as measured there if all of them were, else by
// estimate.
#pragma once

#include "core/planner/speed_estimate.hpp"
#include "core/runs/measured_speed.hpp"
#include "ui/session/run_set.hpp"

namespace mantissa::ui {

/// For a user who has chosen none. It has tensor cores for TF32, FP16 and BF16.
inline constexpr const char* default_gpu = "a100-40";

class GpuSpeeds {
 public:
  /// There must be a run. Measured speeds count only if no GPU is chosen.
  GpuSpeeds(const RunSet& runs, const std::optional<GpuSpec>& chosen);

  bool is_measured() const { return is_measured_; }
  const std::string& title() const { return is_measured_ ? measured_.gpu() : gpu_.title; }
  /// The larger one that the estimates are for, or zero if they are for the runs' own.
  Index batch() const { return multiple_ > 1 ? multiple_ * runs_[0].settings.batch : 0; }

  double rate(int run) const;
  /// To its FP32 run. NaN if it has none.
  double ratio(int run) const;
  double ratio_at_own_batch(int run) const;

 private:
  const RunSet& runs_;
  GpuSpec gpu_;
  MeasuredSpeeds measured_;
  bool is_measured_ = false;
  Index multiple_ = 1;
};

}  // namespace mantissa::ui
