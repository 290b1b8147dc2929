#include "core/train/watch_schedule.hpp"

#include <cmath>

namespace mantissa {
namespace {

/// Of a run's time, for evaluations and again for probes.
constexpr double watch_share = 0.05;

/// A step's cost, with the values that it moves and the ops that it starts counted as FLOPs.
double step_flops(const StepWork& work) {
  const double values =
      work.matmul_values + work.depthwise_values + work.other_values + work.weight_values;
  return work.matmul_flops + 20 * values + 2e4 * work.ops;
}

/// How often the run can pay for something that costs so many steps.
Index affordable(const RunRecord& run, double cost_in_steps) {
  return static_cast<Index>(watch_share * static_cast<double>(run.settings.steps) / cost_in_steps);
}

}  // namespace

Index evaluation_interval(const RunRecord& run, Index examples, double scoring_flops) {
  constexpr Index max_evaluations = 100;
  // A forward pass takes about a third of a step.
  const double cost = static_cast<double>(ceil_div(examples, run.settings.step_examples())) / 3 +
                      static_cast<double>(examples) * scoring_flops / step_flops(run.work);
  return ceil_div(run.settings.steps, std::min(affordable(run, cost) + 1, max_evaluations));
}

ProbeSchedule probe_schedule(const RunRecord& run, Index layers) {
  constexpr Index max_probes = 20;
  // A dynamic loss scale has found its level by then, so the step has an update to look at.
  constexpr Index settled_step = 20;
  const Settings& settings = run.settings;
  if (settings.probe_every > 0) return {1, settings.probe_every};
  // The step and its replay, two copies of the state, and each layer's histograms.
  const double cost =
      4 + (1e3 * static_cast<double>(run.parameters) + 1e8 * static_cast<double>(layers)) /
              step_flops(run.work);
  const Index probes = std::min(affordable(run, cost), max_probes);
  const Index middle = ceil_div(settings.steps, 2);
  if (probes < 2) return {middle, Settings::max_steps, probes == 0};
  const Index first = std::min(settled_step, middle);
  return {first, (settings.steps - first) / (probes - 1)};
}

}  // namespace mantissa
