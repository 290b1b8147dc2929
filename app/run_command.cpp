// mantissa-cli run and resume: a comparison on a terminal.
#include <fmt/core.h>

#include <filesystem>
#include <vector>

#include "app/cli_commands.hpp"
#include "app/terminal.hpp"
#include "core/experiments/auto_tune.hpp"
#include "core/experiments/comparison.hpp"
#include "core/experiments/lesson_folder.hpp"
#include "core/experiments/results.hpp"
#include "core/experiments/sweep_folder.hpp"
#include "core/experiments/tuning_file.hpp"
#include "core/runs/run_json.hpp"

namespace mantissa {
namespace {

int show(const std::vector<RunRecord>& runs, const std::filesystem::path& folder, bool as_json) {
  as_json ? fmt::print("{}", summaries_to_json(runs)) : print_runs(runs);
  return status_of(runs, folder);
}

}  // namespace

int execute(const RunCommand& command) {
  const std::filesystem::path folder = folder_for(command.out, command.experiment.settings.model);
  ProgressBar bar;
  const std::vector<RunRecord> runs =
      train_comparison(command.experiment, folder, interruptible_control(), bar);
  bar.erase();
  return show(runs, folder, command.json);
}

int execute(const ResumeCommand& command) {
  const std::filesystem::path& folder = command.folder;
  // These throw for a damaged file, without which the work could not be finished.
  if (read_lesson_in(folder))
    return execute(
        LessonCommand{.name = folder / "lesson.json", .out = folder, .json = command.json});
  if (const std::optional<Sweep> sweep = read_sweep(folder))
    return execute(SweepCommand{{sweep->experiment, folder, command.json}});
  const std::optional<Tuning> tuning = read_tuning(folder);
  Results results = open_results(folder);
  ProgressBar bar;
  for (const std::string& fault : results.left_out) bar.declined(fault);
  // Other runs may have been added to the folder of a tuning that has ended.
  const bool all_ended =
      std::all_of(results.runs.begin(), results.runs.end(), std::mem_fn(&RunRecord::has_ended));
  if (tuning && (all_ended || !tuning->has_ended())) {
    const Tuning resumed = resume_tuning(folder, interruptible_control(), bar);
    bar.erase();
    return show_tuning(resumed, folder, command.json);
  }
  const std::vector<RunRecord> runs =
      resume_runs(std::move(results.runs), interruptible_control(), bar);
  bar.erase();
  return std::max(show(runs, folder, command.json), results.left_out.empty() ? 0 : 1);
}

}  // namespace mantissa
