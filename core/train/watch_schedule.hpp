// The steps at which a run is probed and evaluated. They follow from the model and the settings,
// so they are the same for every recipe, on every machine and after a resume.
#pragma once

#include "core/runs/record.hpp"

namespace mantissa {

/// The steps between evaluations on so many examples, each of which takes `scoring_flops` more.
Index evaluation_interval(const RunRecord& run, Index examples, double scoring_flops);

/// The first probe is of step `first`, and `interval` steps lie between one and the next.
struct ProbeSchedule {
  Index first = 1;
  Index interval = 1;
  /// The run is too short to pay for its one probe, which then does no more than it must.
  bool is_light = false;

  /// The first step from `step` on that is probed.
  Index next(Index step) const {
    return step <= first ? first : first + round_up(step - first, interval);
  }
};

/// For a run whose probes are not off. `layers` counts those that have weights.
ProbeSchedule probe_schedule(const RunRecord& run, Index layers);

}  // namespace mantissa
