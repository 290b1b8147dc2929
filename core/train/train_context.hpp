// What the runs of a comparison share: the device, the data and the compiled models.
#pragma once

#include "core/runs/device_choice.hpp"
#include "core/train/data_module.hpp"
#include "core/train/job.hpp"

namespace mantissa {

/// A run as it would be trained again: on the same device, with as many threads and the same
/// arithmetic.
Cell cell_of(const RunRecord& run);

class TrainContext {
 public:
  /// Both throw `InputError` for whatever would keep a run from training, and write nothing. The
  /// cells' settings may differ only in the pipeline.
  TrainContext(const Experiment& experiment, Job& of_job);
  TrainContext(std::span<const Cell> cells, Job& of_job);
  TrainContext(const TrainContext&) = delete;
  TrainContext& operator=(const TrainContext&) = delete;
  ~TrainContext() = default;

  Backend& backend() const { return *device.backend; }

  /// A run that has no folder and no steps yet.
  RunRecord new_record(const CompiledModel& compiled, const std::string& pipeline) const;
  /// One of those for each of the set-up's compiled models.
  std::vector<RunRecord> new_records() const;

  Job& job;
  const ChosenDevice device;
  const Setup setup;
  DataModule data_module;
  bool files_are_warm = true;  ///< Equally for every run.

 private:
  TrainContext(const Settings& settings, Job& of_job, const std::function<Setup(Backend&)>& plan);
};

}  // namespace mantissa
