#include "core/diagnostics/speed_findings.hpp"

#include <fmt/core.h>

#include "core/planner/speed_estimate.hpp"

namespace mantissa {
namespace {

Finding input_bound(const RunRecord& run, double wait, bool is_settled) {
  Finding finding{FindingKind::InputBound, run.forked_at() + 1,
                  fmt::format("The device waits for its input {:.0f}% of the time: preparing a "
                              "batch takes longer than training on it, so no precision can help. ",
                              100 * wait)};
  if (has_cache(run.pipeline)) {
    finding.text += is_settled ? "Raise the cache's limit if it is full, or else the batch."
                               : "The cache is still filling; later epochs will wait less.";
    return finding;
  }
  finding.text +=
      "A cache would, from the second epoch on: use the pipeline cache-ram or cache-disk.";
  finding.fixes.push_back({"Cache in RAM", run.recipe, 0, 0, "cache-ram"});
  if (run.pipeline == Pipeline::Serial)
    finding.fixes.push_back({"Prefetch", run.recipe, 0, 0, "prefetch"});
  return finding;
}

Finding overhead_bound(const RunRecord& run, std::string_view evidence) {
  return {FindingKind::OverheadBound, run.forked_at() + 1,
          fmt::format("{}, so a narrower format cannot be faster. Raise the batch, the width or "
                      "the resolution.",
                      evidence)};
}

std::optional<Finding> measured_limit(const RunRecord& run) {
  constexpr double launch_us = 6;
  const RunMetrics& metrics = run.summary.metrics;
  if (metrics.steps < 10) return std::nullopt;
  // A cache is judged once it is filled.
  const bool is_settled = metrics.later_epochs.steps > 0;
  const MeanStep& mean = is_settled ? metrics.later_epochs : metrics.first_epoch;
  if (const double wait = is_settled ? mean.wait_share() : metrics.data_wait_share; wait > 0.5)
    return input_bound(run, wait, is_settled);
  if (const double share = mean.ms.back() / mean.total_ms(); share > 0.5) {
    return overhead_bound(
        run,
        fmt::format("Overhead sets its time: {:.0f}% of it passes between steps", 100 * share));
  }
  const double op_us = 1e3 * metrics.step_ms / static_cast<double>(run.memory.ops.size());
  if (!run.device.is_gpu() || !(op_us < launch_us)) return std::nullopt;
  return overhead_bound(run,
                        fmt::format("Overhead sets its time: an op takes {:.1f} µs on average, "
                                    "about what it takes to start one on a GPU",
                                    op_us));
}

}  // namespace

std::vector<Finding> speed_findings(const RunRecord& run, const std::optional<GpuSpec>& gpu) {
  std::vector<Finding> found;
  if (std::optional<Finding> measured = measured_limit(run)) found.push_back(std::move(*measured));
  if (!gpu || (run.device.is_gpu() && !run.emulated)) return found;
  if (!found.empty() && found.back().kind == FindingKind::OverheadBound) return found;
  const SpeedEstimate speed =
      estimate_speed(run.work, run.settings.step_examples(), run.recipe, *gpu);
  if (speed.is_overhead_bound()) {
    found.push_back(overhead_bound(
        run, fmt::format("By the estimate for eager PyTorch on {}, overhead would set its time: "
                         "{:.0f}% of a step goes to starting ops",
                         gpu->title, 100 * speed.overhead_ms / speed.step_ms())));
  }
  return found;
}

}  // namespace mantissa
