// The device, the data and the plans of runs that share their settings.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/run/sweep.hpp"
#include "core/train/roster.hpp"

namespace mantissa {

/// A run as it would be trained again: on the same device, with as many threads.
Cell cell_of(const RunRecord& run);

class Workshop {
 public:
  /// Both throw `InputError` for whatever would keep a run from training, and write nothing. The
  /// cells' settings may differ only in the pipeline.
  Workshop(const Experiment& experiment, Roster& roster);
  Workshop(std::span<const Cell> cells, Roster& roster);
  ~Workshop();
  Workshop(const Workshop&) = delete;
  Workshop& operator=(const Workshop&) = delete;

  /// A run for each plan, with no folder yet.
  std::vector<RunRecord> new_records() const;

  /// Takes the number of a run in the roster for each plan.
  void train(std::span<const std::size_t> numbers, const Outlook& outlook);

 private:
  struct Parts;

  Roster& roster_;
  std::unique_ptr<Parts> parts_;
};

}  // namespace mantissa
