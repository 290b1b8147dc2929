#include "core/jobs/local_jobs.hpp"

#include <set>

#include "core/experiments/auto_tune.hpp"
#include "core/experiments/comparison.hpp"
#include "core/experiments/lesson_file.hpp"
#include "core/experiments/lesson_folder.hpp"
#include "core/experiments/results.hpp"
#include "core/experiments/sweep_folder.hpp"
#include "core/experiments/tuning_file.hpp"
#include "core/jobs/follower.hpp"
#include "core/jobs/queries.hpp"
#include "core/jobs/slurm_sweep.hpp"
#include "core/runs/run_folder.hpp"

namespace mantissa {
namespace {

namespace fs = std::filesystem;

JobResult result_of(SweepOutcome outcome) {
  return {.runs = std::move(outcome.runs),
          .sweep = std::move(outcome.sweep),
          .is_done = outcome.is_done};
}

JobResult result_of(LessonOutcome outcome) {
  return {.runs = std::move(outcome.runs),
          .lesson = std::move(outcome.lesson),
          .is_done = outcome.is_done};
}

/// The files may have changed since this process last read them.
void read_data_afresh(std::span<const RunRecord> runs, Control& control) {
  std::set<std::string> read;
  for (const RunRecord& run : runs) {
    if (!read.insert(run.settings.data).second) continue;
    try {
      describe_data(run.settings.data_request(),
                    {.watch = [&](const std::string& /*progress*/) { return control.proceed(); }});
    } catch (const InputError&) {
      continue;  // Resuming names it, and goes on with the runs on other data.
    }
  }
}

JobResult resume_some(std::span<const fs::path> folders, Control& control, Observer& observer) {
  std::vector<RunRecord> runs;
  for (const fs::path& folder : folders) {
    try {
      runs.push_back(open_run(folder));
    } catch (const InputError& error) {
      observer.declined(error.what());
    }
  }
  if (runs.empty()) return {.is_done = false};
  read_data_afresh(runs, control);
  const bool has_all = runs.size() == folders.size();
  return {.runs = resume_runs(std::move(runs), control, observer), .is_done = has_all};
}

JobResult resume_folder(const JobRequest& request, Control& control, Observer& observer) {
  const fs::path& folder = request.folder;
  // These throw for a damaged file, without which the work could not be finished.
  if (read_lesson_in(folder))
    return result_of(run_lesson(read_lesson(folder / lesson_file), folder, control, observer));
  if (std::optional<Sweep> sweep = read_sweep(folder)) {
    Experiment& experiment = sweep->experiment;
    experiment.slurm =
        request.experiment.slurm.shards > 0 ? request.experiment.slurm : slurm_options_in(folder);
    return result_of(experiment.slurm.shards > 0
                         ? run_slurm_sweep(experiment, folder, control, observer)
                         : run_sweep(experiment, folder, {}, false, control, observer));
  }
  const std::optional<Tuning> tuning = read_tuning(folder);
  Results results = open_results(folder);
  for (const std::string& fault : results.left_out) observer.declined(fault);
  // Other runs may have been added to the folder of a tuning that has ended.
  const bool all_ended = std::ranges::all_of(results.runs, &RunRecord::has_ended);
  if (tuning && (all_ended || !tuning->has_ended()))
    return {.tuning = resume_tuning(folder, control, observer)};
  return {.runs = resume_runs(std::move(results.runs), control, observer),
          .is_done = results.left_out.empty()};
}

}  // namespace

JobResult perform_here(const JobRequest& request, Control& control, Observer& observer) {
  const Experiment& experiment = request.experiment;
  const fs::path& folder = request.folder;
  switch (request.kind) {
    case JobKind::Comparison: return {train_comparison(experiment, folder, control, observer)};
    case JobKind::Sweep:
      return result_of(
          experiment.slurm.shards > 0
              ? run_slurm_sweep(experiment, folder, control, observer)
              : run_sweep(experiment, folder, request.shard, false, control, observer));
    case JobKind::Lesson:
      return result_of(run_lesson(lesson_from_source(request.lesson), folder, control, observer));
    case JobKind::Tuning:
      return {.tuning = auto_tune(experiment, request.tune, folder, control, observer)};
    case JobKind::Resume:
      return request.folders.empty() ? resume_folder(request, control, observer)
                                     : resume_some(request.folders, control, observer);
    case JobKind::Attach: return result_of(follow_slurm_sweep(folder, control, observer));
    case JobKind::Follow: follow_folders(request.folders, control, observer); return {};
    case JobKind::DryRun:
      return result_of(run_sweep(experiment, folder, request.shard, true, control, observer));
    default: return {.answer = answer_query(request, control, observer)};
  }
}

}  // namespace mantissa
