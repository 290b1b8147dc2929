#include "core/experiments/tuning_runs.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/experiments/comparison.hpp"
#include "core/runs/fingerprints.hpp"
#include "core/train/train_context.hpp"

namespace mantissa {
namespace {

/// The folder may hold runs that are no trials. These settings are filled in anew for each run.
bool is_trial_with(const RunRecord& run, Settings settings) {
  settings.eval_images = run.settings.eval_images;
  settings.cpu_bf16 = run.settings.cpu_bf16;
  if (settings.epochs > 0) settings.steps = run.settings.steps;
  return run.settings == settings;
}

void require_ended(const RunRecord& run) {
  if (run.has_ended()) return;
  if (!run.refusal.empty()) throw InputError(run.refusal);
  if (run.summary.status == Status::Failed) throw std::runtime_error(run.summary.reason);
  throw std::runtime_error(fmt::format(
      "Another process is training in {}. Wait for it to end, or stop it.", run.folder.string()));
}

}  // namespace

TuningRuns::TuningRuns(std::filesystem::path folder, std::vector<RunRecord> earlier,
                       Control& control, Observer& observer)
    : folder_(std::move(folder)),
      earlier_(std::move(earlier)),
      control_(control),
      observer_(observer) {}

std::vector<RunRecord> TuningRuns::train(const Experiment& experiment) {
  std::vector<RunRecord> runs = earlier_runs_of(experiment);
  if (runs.empty()) {
    check_inputs(experiment);
    Experiment alike = experiment;
    keep_arithmetic(alike.settings, earlier_);
    runs = train_comparison(alike, folder_, control_, observer_);
  } else {
    runs = resume_runs(std::move(runs), control_, observer_);
  }
  if (!control_.is_stopped()) std::for_each(runs.begin(), runs.end(), require_ended);
  return runs;
}

/// Empty unless all of them are there.
std::vector<RunRecord> TuningRuns::earlier_runs_of(const Experiment& experiment) const {
  std::vector<RunRecord> runs;
  for (const Recipe& recipe : recipes_in(experiment)) {
    // One that has ended with damaged files would be judged on less than it showed.
    const auto found = std::find_if(earlier_.rbegin(), earlier_.rend(), [&](const RunRecord& run) {
      return run.recipe == recipe && is_trial_with(run, experiment.settings) &&
             (run.damage.empty() || !run.has_ended());
    });
    if (found == earlier_.rend()) return {};
    runs.push_back(*found);
  }
  return runs;
}

void TuningRuns::check_inputs(const Experiment& experiment) {
  if (earlier_.empty() || std::exchange(has_checked_inputs_, true)) return;
  Job job{folder_, control_, observer_};
  require_same_inputs(earlier_, TrainContext(experiment, job).new_records().front());
}

}  // namespace mantissa
