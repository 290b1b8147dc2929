// How far a job has come.
#pragma once

#include <string>

#include "core/base/index.hpp"

namespace mantissa {

struct Progress {
  Index steps_done = 0;  ///< The mean over the runs that have not diverged or failed.
  Index steps_total = 0;
  double seconds_left = 0;
  bool evaluating = false;
  std::string stage;  ///< Of a longer job, or with no steps in total, of reading the data.
  std::string note;   ///< Worth a line in a log, which shows no progress.
};

/// `step 120/400, 35 s left`
std::string to_text(const Progress& progress);

}  // namespace mantissa
