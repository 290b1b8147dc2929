#include "ui/charts/gpu_speeds.hpp"

#include "core/planner/gpu_gain.hpp"

namespace mantissa::ui {
namespace {

// Each frame asks for it, so the list is parsed only once.
const GpuSpec& built_in_default_gpu() {
  static const std::vector<GpuSpec> gpus = built_in_gpus();
  return *std::ranges::find(gpus, default_gpu, &GpuSpec::name);
}

}  // namespace

GpuSpeeds::GpuSpeeds(const RunSet& runs, const std::optional<GpuSpec>& chosen)
    : runs_(runs), gpu_(chosen ? *chosen : built_in_default_gpu()) {
  const std::vector<RunRecord>& all = runs.records();
  is_measured_ = !chosen && std::ranges::all_of(all, [&](const RunRecord& run) {
    return measured_.find(SpeedCase(run)).has_value();
  });
  // Where the batch is what the runs compare, each keeps its own.
  const auto has_other_batch = [&](const RunRecord& run) {
    return run.settings.batch != all.front().settings.batch;
  };
  if (is_measured_ || runs.sweep || std::ranges::any_of(all, has_other_batch)) return;
  multiple_ = busy_multiple(all.front(), gpu_);
}

double GpuSpeeds::rate(int run) const {
  return is_measured_ ? measured_.find(SpeedCase(runs_[run])).value_or(not_a_number)
                      : estimate_at(runs_[run], multiple_, gpu_).central();
}

double GpuSpeeds::ratio(int run) const {
  const RunRecord* baseline = runs_.comparisons()[run].baseline;
  return baseline == nullptr ? not_a_number : rate(run) / rate(runs_.number_of(*baseline));
}

double GpuSpeeds::ratio_at_own_batch(int run) const {
  const RunRecord* baseline = runs_.comparisons()[run].baseline;
  if (baseline == nullptr) return not_a_number;
  return estimate_at(runs_[run], 1, gpu_).central() / estimate_at(*baseline, 1, gpu_).central();
}

}  // namespace mantissa::ui
