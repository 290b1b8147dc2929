// The device, the data and the plans of runs that share their settings.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/experiments/sweep.hpp"
#include "core/train/job.hpp"

namespace mantissa {

/// A run as it would be trained again: on the same device, with as many threads.
Cell cell_of(const RunRecord& run);

class TrainGroup {
 public:
  /// Both throw `InputError` for whatever would keep a run from training, and write nothing. The
  /// cells' settings may differ only in the pipeline.
  TrainGroup(const Experiment& experiment, Job& job);
  TrainGroup(std::span<const Cell> cells, Job& job);
  ~TrainGroup();
  TrainGroup(const TrainGroup&) = delete;
  TrainGroup& operator=(const TrainGroup&) = delete;

  /// A run for each plan, with no folder yet.
  std::vector<RunRecord> new_records() const;

  /// Takes the number of a run in the roster for each plan.
  void train(std::span<const std::size_t> numbers, const JobProgress& job_progress);

 private:
  struct Parts;

  Job& job_;
  std::unique_ptr<Parts> parts_;
};

}  // namespace mantissa
