// From the samples of a shadow step to each layer's metrics.
#pragma once

#include "core/diagnostics/shadow_step.hpp"

namespace mantissa {

struct ProbedStep {
  const CompiledModel& compiled;
  const Buffer& before;  ///< The state.
  const Buffer& after;
  const Samples& samples;
  const Samples* replay_samples;  ///< Null if there was no replay.
  double rate_share;              ///< By the learning rate's schedule.
};

/// Fills in the probe's layers, and its metrics over all of them.
void measure_layers(const ProbedStep& step, Probe& probe);

}  // namespace mantissa
