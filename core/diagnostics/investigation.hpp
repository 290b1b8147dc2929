// Tests by replay whether precision is the cause of a run's symptoms, and if so which part of it.
#pragma once

#include "core/diagnostics/replayer.hpp"

namespace mantissa {

/// The control is at most this long, unless it has not begun to learn by then.
inline constexpr Index control_steps = 400;

struct Case {
  const RunRecord& run;
  Evidence evidence;
  /// Where it fell behind the FP32 run of its comparison, if it did.
  std::optional<Index> behind_from;
  Guess guess;
  std::span<const Snapshot> snapshots;  ///< Oldest first.

  bool has_trouble() const {
    return behind_from || risks_adams_state(evidence) || !symptoms_in(evidence).empty();
  }
};

struct Investigation {
  std::vector<Finding> findings;  ///< The root cause comes first.
  std::optional<Probe> fault;     ///< Of the step at which the run failed.
};

/// If the replays are stopped or do not fit in memory, the findings say so.
Investigation investigate(const Case& found, TrainContext& context, ProbeRoom& room,
                          Diagnosis& diagnosis);

/// The symptoms alone, with the reason why their cause was not tested.
std::vector<Finding> untested_findings(const Evidence& evidence, std::string_view reason);

}  // namespace mantissa
