// The runs of auto-tune's trials, each of which is trained only once, however often it is stopped.
#pragma once

#include "core/train/control.hpp"
#include "core/train/observer.hpp"

namespace mantissa {

class TuningRuns {
 public:
  /// `earlier` are the runs that the folder holds, if the tuning is resumed.
  TuningRuns(std::filesystem::path folder, std::vector<RunRecord> earlier, Control& control,
             Observer& observer);

  /// A run for each precision, which has ended unless the control was stopped. It is taken from
  /// the folder if it is there. Throws if one fails or cannot be resumed.
  std::vector<RunRecord> train(const Experiment& experiment);

 private:
  std::vector<RunRecord> earlier_runs_of(const Experiment& experiment) const;
  void check_inputs(const Experiment& experiment);

  std::filesystem::path folder_;
  std::vector<RunRecord> earlier_;
  Control& control_;
  Observer& observer_;
  bool has_checked_inputs_ = false;
};

}  // namespace mantissa
