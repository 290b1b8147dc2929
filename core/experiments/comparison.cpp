#include "core/experiments/comparison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "core/experiments/train_runs.hpp"
#include "core/runs/resolve.hpp"
#include "core/runs/run_folder.hpp"

namespace mantissa {
namespace {

using Group = std::vector<std::size_t>;

/// The runs that have not ended, gathered into those that can take turns.
std::vector<Group> unfinished_groups(const std::vector<RunRecord>& runs) {
  std::vector<Group> groups;
  for (std::size_t run = 0; run < runs.size(); ++run) {
    if (runs[run].has_ended()) continue;
    const Settings own = cell_of(runs[run]).settings;
    const auto found = std::find_if(groups.begin(), groups.end(), [&](const Group& group) {
      Settings other = cell_of(runs[group.front()]).settings;
      other.pipeline = own.pipeline;
      return other == own;
    });
    (found == groups.end() ? groups.emplace_back() : *found).push_back(run);
  }
  return groups;
}

/// So that they do not seem to have been killed.
void mark_as_stopped(Job& job) {
  for (std::size_t number = 0; number < job.runs.size(); ++number) {
    RunRecord& run = job.runs[number];
    if (run.summary.status != Status::Running) continue;
    run.summary.status = Status::Stopped;
    job.observer.summarised(number, run.summary);
    try {
      const RunFolder folder(run.folder);
      if (open_run(run.folder).steps.empty()) folder.save(run);
    } catch (const std::exception& error) {
      job.observer.declined(error.what());
    }
  }
}

/// `first` serves the first group, if it is there.
void train_groups(Job& job, std::string_view unit, std::unique_ptr<TrainContext> first) {
  const std::vector<Group> groups = unfinished_groups(job.runs);
  for (std::size_t number = 0; number < groups.size(); ++number) {
    const JobProgress job_progress{
        groups.size() > 1 ? fmt::format("{} {} of {}", unit, number + 1, groups.size()) : "",
        static_cast<double>(groups.size() - number - 1)};
    if (const std::unique_ptr<TrainContext> context = std::exchange(first, nullptr)) {
      train_runs(*context, groups[number], job_progress);
    } else if (!job.control.is_stopped()) {
      std::vector<Cell> cells;
      for (const std::size_t run : groups[number]) cells.push_back(cell_of(job.runs[run]));
      train_saved_runs(job, cells, groups[number], job_progress);
    }
  }
}

}  // namespace

std::vector<RunRecord> train_comparison(const Experiment& experiment,
                                        const std::filesystem::path& folder, Control& control,
                                        Observer& observer) {
  check_seeds(experiment.settings.seed, experiment.seeds);
  Job job{folder, control, observer};
  auto context = std::make_unique<TrainContext>(experiment, job);
  // Every run is on disk before any trains, so that resuming the folder completes the experiment.
  std::vector<RunRecord> records;
  for (Index seed = 0; seed < experiment.seeds; ++seed) {
    for (RunRecord& run : context->new_records()) {
      run.settings.seed += seed;
      records.push_back(std::move(run));
    }
  }
  create_runs(folder, records);
  for (RunRecord& run : records) job.add_run(std::move(run));
  try {
    train_groups(job, "seed", std::move(context));
  } catch (const std::exception&) {
    mark_as_stopped(job);
    throw;
  }
  mark_as_stopped(job);
  return std::move(job.runs);
}

std::vector<RunRecord> resume_runs(std::vector<RunRecord> runs, Control& control,
                                   Observer& observer) {
  Job job{runs.front().folder.parent_path(), control, observer};
  for (RunRecord& run : runs) job.add_run(std::move(run));
  train_groups(job, "group", nullptr);
  return std::move(job.runs);
}

}  // namespace mantissa
