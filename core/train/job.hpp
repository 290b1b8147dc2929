// The runs of one job, under the numbers by which its observer and its commands know them.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "core/base/locks.hpp"
#include "core/train/control.hpp"
#include "core/train/observer.hpp"

namespace mantissa {

struct Job {
  /// Tells the observer of it.
  std::size_t add_run(RunRecord run) {
    if (!occupancy) occupancy.emplace(run.folder.parent_path());
    observer.created(run);
    run.steps = std::vector<StepMetrics>();
    runs.push_back(std::move(run));
    return runs.size() - 1;
  }

  /// The run stays as it is, and the others go on.
  void refuse(std::size_t run, const std::string& reason) {
    runs[run].refusal = reason;
    observer.declined(reason);
  }

  std::filesystem::path folder;  ///< Where new runs go.
  Control& control;
  Observer& observer;
  std::vector<RunRecord> runs;  ///< Without their steps.
  std::optional<Occupancy>
      occupancy;  ///< So that runs that wait for their turn do not seem killed.
};

/// Where some runs stand in a longer job.
struct JobProgress {
  std::string stage;
  double later_work = 0;  ///< As a multiple of theirs.
};

}  // namespace mantissa
