// A run's result in a few words, for its card and for the lists of runs and of experiments.
#pragma once

#include <QString>

#include <array>

#include "ui/charts/gpu_speeds.hpp"

namespace mantissa::ui {

struct Stat {
  QString value, caption;
};

/// Of all the seeds of a run.
struct RunResult {
  std::array<Stat, 3> stats;  ///< Its quality, its memory and its speed.
  /// These are set if it failed or has a warning.
  int troubled_seed = -1;
  QString trouble, cause;
};

RunResult result_of(const RunSet& runs, int run, const GpuSpeeds& speeds);
bool is_troubled(const RunSet& runs, int run);

/// `80.9%`, `step 120` or `diverged at step 1`
QString brief_result(const RunSet& runs, int run);
/// `3 runs, best 81.4% accuracy, 1 diverged`
QString brief_result(const RunSet& runs);

}  // namespace mantissa::ui
