// mantissa-cli sweep: a grid of runs on a terminal.
#include <fmt/core.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "app/cli_commands.hpp"
#include "app/terminal.hpp"
#include "core/analysis/run_table.hpp"
#include "core/analysis/verdict.hpp"
#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/store/run_json.hpp"
#include "core/study/cell_training.hpp"
#include "core/study/survey.hpp"
#include "core/study/sweep_folder.hpp"
#include "core/study/sweep_table.hpp"

namespace mantissa {
namespace {

void print_results(const SweepOutcome& outcome) {
  const std::string& gpu = outcome.sweep.experiment.settings.gpu;
  const SweepTable table(outcome.sweep, outcome.runs, std::nullopt,
                         gpu.empty() ? std::nullopt : std::optional(find_card(gpu)));
  for (const Measure measure :
       {Measure::Quality, Measure::Memory, Measure::Speed, Measure::EstimatedSpeed}) {
    if (measure == Measure::EstimatedSpeed && gpu.empty()) continue;
    print_table(table.as_text(measure));
    fmt::print("\n");
  }
  const std::vector<Standing> standings = compare_runs(outcome.runs);
  const std::string verdict = verdict_on(outcome.runs, standings);
  for (const std::string_view line : split(verdict, '\n')) print_paragraph(line);
  for (const std::string& note : table_notes(outcome.runs, standings)) print_paragraph(note);
}

}  // namespace

int execute(const SweepCommand& command) {
  const RunCommand& run = command.run;
  if (command.shard.count > 1 && run.out.empty() && !command.only_survey)
    throw InputError("Shards must fill one folder. Give each of them the same --out.");
  const std::filesystem::path folder = folder_for(run.out, run.experiment.settings.model, "-sweep");
  ProgressBar bar;
  const SweepOutcome outcome = run_sweep(run.experiment, folder, command.shard, command.only_survey,
                                         interruptible_control(), bar);
  bar.erase();
  if (run.json) {
    std::vector<const RunRecord*> runs;
    runs.reserve(outcome.sweep.cells.size());
    for (const Cell& cell : outcome.sweep.cells) runs.push_back(run_of(cell, outcome.runs));
    fmt::print("{}", cells_to_json(outcome.sweep.cells, runs));
  } else {
    if (!outcome.runs.empty() && !command.only_survey) print_results(outcome);
    for (const std::string& note : obstacle_notes(outcome.sweep)) print_paragraph(note);
    if (is_there(folder) && !command.only_survey) fmt::print("Saved in {}\n", folder.string());
  }
  if (outcome.is_done) return 0;
  status_of(outcome.runs, folder);
  return 1;
}

}  // namespace mantissa
