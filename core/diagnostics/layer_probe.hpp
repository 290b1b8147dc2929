// From the samples of a shadow step to each layer's metrics.
#pragma once

#include "core/diagnostics/shadow_step.hpp"

namespace mantissa {

struct ProbedStep {
  const CompiledModel& compiled;
  const Buffer& before;  ///< The state.
  const Buffer& after;
  const Samples& samples;
  const CompiledModel* replay_compiled;  ///< Null, as the next is, if there was no replay.
  const Samples* replay_samples;
};

/// Fills in the probe's layers, and its metrics over all of them.
void measure_layers(const ProbedStep& step, Probe& probe);

}  // namespace mantissa
