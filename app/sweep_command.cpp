// mantissa-cli sweep: a grid of runs on a terminal.
#include <fmt/core.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "app/cli_commands.hpp"
#include "app/terminal.hpp"
#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/experiments/cell_training.hpp"
#include "core/experiments/dry_run.hpp"
#include "core/experiments/sweep_folder.hpp"
#include "core/experiments/sweep_table.hpp"
#include "core/runs/run_json.hpp"
#include "core/runs/run_table.hpp"
#include "core/runs/verdict.hpp"

namespace mantissa {
namespace {

void print_results(const SweepOutcome& outcome) {
  const std::string& gpu = outcome.sweep.experiment.settings.gpu;
  const SweepTable table(outcome.sweep, outcome.runs, std::nullopt,
                         gpu.empty() ? std::nullopt : std::optional(find_gpu(gpu)));
  for (const Measure measure :
       {Measure::Quality, Measure::Memory, Measure::Speed, Measure::EstimatedSpeed}) {
    if (measure == Measure::EstimatedSpeed && gpu.empty()) continue;
    print_table(table.as_text(measure));
    fmt::print("\n");
  }
  const std::vector<RunComparison> comparisons = compare_runs(outcome.runs);
  const std::string verdict = verdict_on(outcome.runs, comparisons);
  for (const std::string_view line : split(verdict, '\n')) print_paragraph(line);
  for (const std::string& note : table_notes(outcome.runs, comparisons)) print_paragraph(note);
}

}  // namespace

int execute(const SweepCommand& command) {
  const RunCommand& run = command.run;
  if (command.shard.count > 1 && run.out.empty() && !command.is_dry_run)
    throw InputError("Shards must fill one folder. Give each of them the same --out.");
  const std::filesystem::path folder = folder_for(run.out, run.experiment.settings.model, "-sweep");
  ProgressBar bar;
  const SweepOutcome outcome = run_sweep(run.experiment, folder, command.shard, command.is_dry_run,
                                         interruptible_control(), bar);
  bar.erase();
  if (run.json) {
    const std::vector<const RunRecord*> runs = runs_of(outcome.sweep.cells, outcome.runs);
    fmt::print("{}", cells_to_json(outcome.sweep.cells, runs));
  } else {
    if (!outcome.runs.empty() && !command.is_dry_run) print_results(outcome);
    for (const std::string& note : skip_reason_notes(outcome.sweep)) print_paragraph(note);
    if (is_there(folder) && !command.is_dry_run)
      fmt::print("Saved in {}\n", printable(folder.string()));
  }
  if (outcome.is_done) return 0;
  const int status = status_of(outcome.runs, folder);
  // It may have been stopped between two cells.
  if (status == 0 && interruptible_control().is_stopped() && is_there(folder))
    print_resume_hint(folder);
  return std::max(status, 1);
}

}  // namespace mantissa
