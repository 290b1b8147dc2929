// What a run's steps and probes show to be wrong, before any replay has tested the cause.
#pragma once

#include "core/diagnostics/learning.hpp"

namespace mantissa {

/// A batch norm's running statistic that is not finite, and the step by which it was so.
struct CorruptStatistic {
  std::string name;
  Index step = 0;
};

/// Of a run or of a replay.
struct Evidence {
  Task task;
  Recipe recipe;
  double adam_epsilon;  ///< Zero for another optimizer.
  std::vector<Change> changes;
  const Trace& trace;
  std::vector<const Probe*> probes;
  std::optional<CorruptStatistic> corrupt;
  std::optional<Stall> stall;
  /// The share of the probes in which gradients must underflow. A hard batch may do so in any run.
  double min_starved_share = 0.33;
};

/// Findings whose text is only what was measured, with no fixes. The likeliest cause comes first.
std::vector<Finding> symptoms_in(const Evidence& evidence);

/// Null if there is none of that kind.
const Finding* find_kind(std::span<const Finding> findings, FindingKind kind);

/// Whether the loss scaler keeps it from training, and not only while it looks for its first scale.
bool is_stuck(const Evidence& evidence);
/// Whether it overflowed, exploded or is stuck.
bool has_failed(const Evidence& evidence);

/// Adam's state may do its harm in the first few steps, before any probe.
bool risks_adams_state(const Evidence& evidence);

/// Whether it is one that may or may not harm a run whose values stay finite.
bool is_silent(FindingKind kind);

/// Whether it overflows long before FP32 does.
bool has_narrow_range(Format format);

}  // namespace mantissa
