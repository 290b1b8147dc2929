// From the samples of a rehearsed step to each layer's figures.
#pragma once

#include "core/probe/rehearsal.hpp"

namespace mantissa {

struct RehearsedStep {
  const RunPlan& plan;
  const Buffer& before;  ///< The state.
  const Buffer& after;
  const Samples& samples;
  const RunPlan* replay_plan;  ///< Null, as the next is, if there was no replay.
  const Samples* replay_samples;
};

/// Fills in the probe's layers, and its figures over all of them.
void measure_layers(const RehearsedStep& step, Probe& probe);

}  // namespace mantissa
