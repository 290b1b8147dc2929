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
#include "core/experiments/sweep_table.hpp"
#include "core/runs/run_json.hpp"
#include "core/runs/run_table.hpp"
#include "core/runs/verdict.hpp"

namespace mantissa {
namespace {

void print_results(const Sweep& sweep, const std::vector<RunRecord>& runs) {
  const std::string& gpu = sweep.experiment.settings.gpu;
  const SweepTable table(sweep, runs, std::nullopt,
                         gpu.empty() ? std::nullopt : std::optional(find_gpu(gpu)));
  for (const Measure measure :
       {Measure::Quality, Measure::Memory, Measure::Speed, Measure::EstimatedSpeed}) {
    if (measure == Measure::EstimatedSpeed && gpu.empty()) continue;
    print_table(table.as_text(measure));
    fmt::print("\n");
  }
  const std::vector<RunComparison> comparisons = compare_runs(runs);
  const std::string verdict = verdict_on(runs, comparisons);
  for (const std::string_view line : split(verdict, '\n')) print_paragraph(line);
  for (const std::string& note : table_notes(runs, comparisons)) print_paragraph(note);
}

}  // namespace

int show_sweep(const Sweep& sweep, const JobResult& result, const std::filesystem::path& folder,
               bool as_json) {
  if (as_json) {
    fmt::print("{}", cells_to_json(sweep.cells, runs_of(sweep.cells, result.runs)));
  } else {
    if (!result.runs.empty() && !folder.empty()) print_results(sweep, result.runs);
    for (const std::string& note : skip_reason_notes(sweep)) print_paragraph(note);
    if (is_there(folder)) fmt::print("Saved in {}\n", printable(folder.string()));
  }
  if (result.is_done) return 0;
  const int status = folder.empty() ? 1 : status_of(result.runs, folder);
  // It may have been stopped between two cells.
  if (status == 0 && interruptible_control().is_stopped() && is_there(folder))
    print_resume_hint(folder);
  return std::max(status, 1);
}

int execute(const SweepCommand& command) {
  const RunCommand& run = command.run;
  if (command.shard.count > 1 && run.out.empty() && !command.is_dry_run)
    throw InputError("Shards must fill one folder. Give each of them the same --out.");
  const std::filesystem::path folder = folder_for(run.out, run.experiment.settings.model, "-sweep");
  const JobResult result =
      perform_on_terminal({.kind = command.is_dry_run ? JobKind::DryRun : JobKind::Sweep,
                           .experiment = run.experiment,
                           .folder = folder,
                           .shard = command.shard});
  if (!result.sweep) return 1;
  return show_sweep(*result.sweep, result, command.is_dry_run ? "" : folder, run.json);
}

}  // namespace mantissa
